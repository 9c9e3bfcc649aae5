# The mouse player's controls, in that player's three training mazes. See README.md.
#   mlagents-learn benchmarks/mazes/mouse.yaml --run-id mouse
env_settings:
  env_path: gym:benchmarks.mazes:MouseFast-v0  # without "Fast", ViZDoom itself
  num_areas: 30

behaviors:
  Mouse:
    trainer_type: abc_ppo
    max_steps: 1000000
    summary_freq: 50000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-3
      lambd: 0.85
      human_like:
        decisions_per_second: 8.75
        turn: {continuous: 0, degrees: 60}
        controls:
          forward: {branch: 0}
          strafe: {branch: 1, directions: [0, 1, -1]}
