# PPO, held inside the bands of people who played freely.
#   mlagents-learn trainer_configs/platformer.yaml --env abcrl:platformer+levels=5 --num-areas 60
behaviors:
  Platformer:
    trainer_type: abc_ppo
    max_steps: 4000000
    summary_freq: 400000
    time_horizon: 128
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 1.0e-3
      beta: 0.001
      lambd: 0.9
      human_like:
        humans: abcrl:platformer-free
        keep: 0.7  # these people left most coins and enemies alone
    network_settings:
      hidden_units: 64
      normalize: true
    reward_signals:
      extrinsic: {gamma: 0.998}  # a shorter view prefers speed to staying alive
