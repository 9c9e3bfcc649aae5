# The default method, with an analogue turn.
#   mlagents-learn trainer_configs/banana_continuous.yaml --env abcrl:banana+continuous --num-areas 8 --run-id banana_continuous
behaviors:
  Banana:
    trainer_type: abc_ppo
    max_steps: 1000000
    summary_freq: 20000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-3
      lambd: 0.85
      human_like:
        turn: {continuous: 1, degrees: 24}
        decisions_per_second: 12.5
