# The keyboard player's controls, in that player's three training mazes. See README.md.
#   mlagents-learn benchmarks/mazes/keyboard.yaml --run-id keyboard
env_settings:
  env_path: gym:benchmarks.mazes:KeyboardFast-v0  # without "Fast", ViZDoom itself
  num_areas: 30

behaviors:
  Keyboard:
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
        turn: {branch: 1, degrees: [0, 28, -28]}  # once the key has been held for 5 tics
        controls:
          forward: {branch: 0}
