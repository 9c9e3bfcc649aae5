behaviors:
  Bot:
    hyperparameters:
      batch_size: 64
      buffer_size: 256
      human_like:
        turn:
          continuous: 1
          degrees: 24
      learning_rate: 0.01
    max_steps: 6000
    network_settings:
      hidden_units: 8
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.5
    summary_freq: 500
    time_horizon: 8
    trainer_type: abc_ppo
