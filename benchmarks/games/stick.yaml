# A two-axis stick.
#   mlagents-learn benchmarks/games/stick.yaml --run-id stick
env_settings:
  env_path: gym:benchmarks.games:Stick-v0
  num_areas: 32

behaviors:
  Stick:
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
        controls:
          move: {continuous: [0, 1]}
