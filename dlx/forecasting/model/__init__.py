"""From a history to forecasts and their ranges. It needs only NumPy, so `export` ships it as it is."""
