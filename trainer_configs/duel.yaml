# A shooter with analogue aim and four branches of keys.
#   mlagents-learn trainer_configs/duel.yaml --env abcrl:duel --num-areas 32 --run-id duel
behaviors:
  Duel:
    trainer_type: abc_ppo
    max_steps: 1000000
    summary_freq: 50000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 3.0e-3
      lambd: 0.85
      human_like:
        turn: {continuous: 0, degrees: 30}
        decisions_per_second: 10
        controls:
          pitch: {continuous: 1}
          move: {branch: 0}
          strafe: {branch: 1, directions: [0, 1, -1]}
          fire: {branch: 2}
          jump: {branch: 3}
