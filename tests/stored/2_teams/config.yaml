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
    self_play:
      save_steps: 1000
      swap_steps: 500
      team_change: 2000
      window: 2
    summary_freq: 500
    time_horizon: 8
    trainer_type: abc_poca
environment_parameters:
  level:
    curriculum:
    - completion_criteria:
        behavior: Bot
        min_lesson_length: 20
        threshold: 2
      name: easy
      value: 0
    - name: hard
      value: 1
