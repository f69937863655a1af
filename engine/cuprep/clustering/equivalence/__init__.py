"""The steps of fuzzy clustering: `indicators`, `standardisation`, `calibration`, `closure`."""
