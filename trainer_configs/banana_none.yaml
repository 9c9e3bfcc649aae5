# Plain PPO, with its costs measured and never charged.
#   mlagents-learn trainer_configs/banana_none.yaml --env abcrl:banana --num-areas 8 --run-id banana_none
behaviors:
  Banana:
    trainer_type: abc_ppo
    max_steps: 1000000
    summary_freq: 20000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 1.0e-2
      lambd: 0.85
      human_like:
        turn: {branch: 1, degrees: [0, 24, -24]}
        decisions_per_second: 12.5
        method: none
