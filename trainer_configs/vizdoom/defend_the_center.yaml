# Shoot monsters that come from all sides. For pixels, leave "Rays" out of the name.
#   mlagents-learn trainer_configs/vizdoom/defend_the_center.yaml --run-id DefendTheCenter
env_settings:
  env_path: gym:abcrl/DefendTheCenterRays-v0
  num_areas: 8

behaviors:
  DefendTheCenter:
    trainer_type: abc_vtrace
    hyperparameters:
      batch_size: 256
      buffer_size: 512
      num_epoch: 2
      learning_rate: 0.002
      lambd: 0.9
      beta: 0.005
      human_like:
        turn: {branch: 1, degrees: [0, 10, -10]}
        decisions_per_second: 8.75
    network_settings:
      hidden_units: 128
      num_layers: 2
      normalize: true
    reward_signals:
      extrinsic:
        gamma: 0.99
    time_horizon: 32
    max_steps: 150000
    summary_freq: 10000
