"""From rows to parts, and recognising a row wherever it stands."""
