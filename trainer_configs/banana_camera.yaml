# The default method, from the paper's 160 × 90 camera.
#   mlagents-learn trainer_configs/banana_camera.yaml --env abcrl:banana+camera --num-areas 8 --run-id camera
behaviors:
  Banana:
    trainer_type: abc_ppo
    max_steps: 500000
    summary_freq: 20000
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      num_epoch: 2
      learning_rate: 1.0e-3
      lambd: 0.8
      shared_critic: true
      human_like:
        turn: {branch: 1, degrees: [0, 24, -24]}
        decisions_per_second: 12.5
    network_settings:
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.95
