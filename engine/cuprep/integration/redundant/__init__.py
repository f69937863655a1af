"""The searches behind `RedundancyFilter`."""
