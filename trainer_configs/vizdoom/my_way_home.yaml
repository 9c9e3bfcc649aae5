# Find the vest in a maze. For pixels, leave "Rays" out of the name.
#   mlagents-learn trainer_configs/vizdoom/my_way_home.yaml --run-id MyWayHome
env_settings:
  env_path: gym:abcrl/MyWayHomeRays-v0
  num_areas: 8

behaviors:
  MyWayHome:
    trainer_type: abc_vtrace
    hyperparameters:
      batch_size: 1024
      buffer_size: 1024
      num_epoch: 2
      learning_rate: 0.001
      lambd: 0.98 # many places look alike, so values say little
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
    time_horizon: 128
    max_steps: 500000
    summary_freq: 25000
