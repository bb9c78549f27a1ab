"""From cells to values: numbers, dates, durations, words and categories, as people write them."""
