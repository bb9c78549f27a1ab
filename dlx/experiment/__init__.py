"""A config with its data loaded and split, and how a fit on it becomes a run directory."""
