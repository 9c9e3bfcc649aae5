# Neuroevolution with statistical penalties, at the paper's settings.
#   abcrl evolve trainer_configs/platformer-evolve.yaml --run-id free
env: abcrl:platformer+level=1
iterations: 2500
population: 20
mutants: 10
mutation_chance: 0.5
human_like:
  humans: abcrl:platformer-free  # or platformer-coin, platformer-speed
