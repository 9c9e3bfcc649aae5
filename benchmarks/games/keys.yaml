# One branch of seven keys.
#   mlagents-learn benchmarks/games/keys.yaml --run-id keys
env_settings:
  env_path: gym:benchmarks.games:Keys-v0
  num_areas: 32

behaviors:
  Keys:
    trainer_type: abc_ppo
    max_steps: 600000
    summary_freq: 50000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-3
      lambd: 0.85
      human_like:
        decisions_per_second: 10
        turn: {branch: 0, degrees: [0, 0, 0, 20, -20, 0, 0]}
