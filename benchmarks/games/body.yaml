# A body on torques.
#   mlagents-learn benchmarks/games/body.yaml --run-id body
env_settings:
  env_path: gym:benchmarks.games:Body-v0
  num_areas: 32

behaviors:
  Body:
    trainer_type: abc_ppo
    max_steps: 600000
    summary_freq: 50000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-3
      lambd: 0.85
      human_like:
        decisions_per_second: 20
