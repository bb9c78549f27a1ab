"""From files to network inputs: readers, splits, encoding, augmentation and the built-in sets."""
