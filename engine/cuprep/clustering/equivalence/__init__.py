"""The steps of fuzzy clustering: `indicators`, `calibration`, `closure`, `best_cut`."""
