"""The arithmetic, each piece written once. A device compiles it, or applies it to whole arrays."""
