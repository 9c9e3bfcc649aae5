# The paper's AB-CPO (Algorithm 2).
#   mlagents-learn trainer_configs/banana_ab_cpo.yaml --env abcrl:banana --num-areas 8 --run-id banana_ab_cpo
behaviors:
  Banana:
    trainer_type: abc_ppo
    max_steps: 1000000
    summary_freq: 20000
    hyperparameters:
      batch_size: 1024
      buffer_size: 10240
      learning_rate: 1.0e-2
      human_like:
        turn: {branch: 1, degrees: [0, 24, -24]}
        decisions_per_second: 12.5
        method: ab_cpo
        V_th: 28
        mu: 0.05
        lambda_0: 5
        delta: 5
