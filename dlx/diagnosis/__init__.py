"""Why a model is not better: the first reading, remedies and their trials, verdicts, and the recipe."""
