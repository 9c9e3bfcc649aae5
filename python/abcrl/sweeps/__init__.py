"""Training and evaluating variants x settings x seeds, locally or on a cluster."""
