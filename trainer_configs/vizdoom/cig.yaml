# A deathmatch against seven bots. For pixels, leave "Rays" out of the name.
#   mlagents-learn trainer_configs/vizdoom/cig.yaml --run-id Deathmatch
env_settings:
  env_path: gym:abcrl/DeathmatchRays-v0
  num_areas: 8

behaviors:
  Deathmatch:
    trainer_type: abc_vtrace
    hyperparameters:
      batch_size: 512
      buffer_size: 2048
      num_epoch: 3
      learning_rate: 0.001
      lambd: 0.9
      beta: 0.01
      human_like:
        turn: {branch: 1, degrees: [0, 10, -10]}
        decisions_per_second: 8.75
    network_settings:
      hidden_units: 128
      num_layers: 2
      normalize: true
    reward_signals:
      extrinsic:
        gamma: 0.97
    time_horizon: 32
    max_steps: 250000
    summary_freq: 25000
