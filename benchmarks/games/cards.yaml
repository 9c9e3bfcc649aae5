# A turn-based game.
#   mlagents-learn benchmarks/games/cards.yaml --run-id cards
env_settings:
  env_path: gym:benchmarks.games:Cards-v0
  num_areas: 32

behaviors:
  Cards:
    trainer_type: abc_ppo
    max_steps: 600000
    summary_freq: 50000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-3
      lambd: 0.85
      human_like:
        decisions_per_second: 1
