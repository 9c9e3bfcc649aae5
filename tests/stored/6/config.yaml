behaviors:
  Bot:
    trainer_type: abc_ppo
    max_steps: 25000
    network_settings: {hidden_units: 4, num_layers: 1}
    hyperparameters:
      human_like:
        turn: {branch: 1, degrees: [0, 24, -24]}
        decisions_per_second: 12.5
        humans: players.yaml
        skill: true
