# A kart that needs fine steering.
#   mlagents-learn benchmarks/games/kart.yaml --run-id kart
env_settings:
  env_path: gym:benchmarks.games:Kart-v0
  num_areas: 32

behaviors:
  Kart:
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
        turn: {continuous: 0, degrees: 20}
