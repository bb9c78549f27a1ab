"""From a file's values to a Dataset, or to blocks of new rows for a model."""
