"""NEAT-style genomes and the (1+λ) strategy of the statistical penalties paper."""
