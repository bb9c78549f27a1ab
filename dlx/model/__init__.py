"""Applying a fitted model. This and all that it imports need only NumPy, so an export ships them as they are."""
