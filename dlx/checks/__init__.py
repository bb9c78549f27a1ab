"""Looking at the data for what would mislead: leaks, and parts that differ."""
