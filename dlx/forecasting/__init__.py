"""Forecasting: from a history to a table that any member can learn from, and from its predictions back to series."""
