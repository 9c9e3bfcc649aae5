# Clicking a moving target with a mouse. Add `humans` to learn from recordings of `abcrl play`.
#   mlagents-learn trainer_configs/pointing.yaml --env abcrl:pointing --num-areas 32 --run-id point
behaviors:
  Pointing:
    trainer_type: abc_ppo
    max_steps: 1000000
    summary_freq: 50000
    reward_signals:
      extrinsic: {gamma: 0.95}
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-4
      human_like:
        decisions_per_second: 20
        controls:
          mouse: {continuous: [0, 1]}
          click: {branch: 0}
