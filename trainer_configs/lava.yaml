# The default method, in a game with death and sparse reward.
#   mlagents-learn trainer_configs/lava.yaml --env abcrl:lava --num-areas 32 --run-id lava
behaviors:
  Lava:
    trainer_type: abc_ppo
    max_steps: 2000000
    summary_freq: 20000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 1.0e-3
      beta: 0.04
      human_like:
        turn: {branch: 1, degrees: [0, 24, -24]}
        decisions_per_second: 12.5
