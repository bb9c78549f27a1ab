"""Metrics, intervals and calibration: functions of numbers alone."""
