"""From values to a member's inputs, by what the training rows show."""
