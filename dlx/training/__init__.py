"""From a config and its data to a trained model, in memory. Start with `fit`."""
