"""From cells to series on an even grid of times. It needs only NumPy, so `export` ships it as it is."""
