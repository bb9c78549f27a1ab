"""Finding derived inputs that are worth a training, by how much of a run's held-out misses each would explain."""
