# Shoot monsters that come from all sides, turning as with a mouse.
#   mlagents-learn trainer_configs/vizdoom/defend_the_center_analogue.yaml --run-id DefendAnalogue
env_settings:
  env_path: gym:abcrl/DefendTheCenterRaysAnalogue-v0
  num_areas: 8

behaviors:
  DefendTheCenter:
    trainer_type: abc_ppo
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      num_epoch: 8  # the engine is slow, so its steps are worth more learning
      learning_rate: 2.0e-3
      lambd: 0.85
      human_like:
        turn: {continuous: 0, degrees: 30}
        decisions_per_second: 8.75
        controls:
          fire: {branch: 0}
    network_settings:
      normalize: true
    max_steps: 400000
    summary_freq: 10000
