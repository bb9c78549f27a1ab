"""Intervals, verdicts, remedies and forecasts: pure functions on numbers."""
