"""Many fits at once: packing them into cohorts, worker pools, stored trials, and racing."""
