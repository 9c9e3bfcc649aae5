# PPO and default ABC-RL, from Banana's camera:
#   abcrl sweep benchmarks/camera.yaml
base: ../trainer_configs/banana_camera.yaml
envs: ["abcrl:banana+camera"]
areas: 8
variants:
  Baseline: {human_like.method: none}
  ABC-RL: {}
baseline: Baseline
seeds: 1
episodes: 64
