"""The run directory: atomic writes, checkpoints, and migrations from earlier formats."""
