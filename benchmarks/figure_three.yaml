# Figure 3 of the ABC-RL paper, with ViZDoom's depth rays in place of DMLab-30:
#   abcrl sweep benchmarks/figure_three.yaml
envs:
  collecting: {env: "gym:abcrl/HealthGatheringRays-v0", base: ../trainer_configs/vizdoom/health_gathering_supreme.yaml}
  laser tag: {env: "gym:abcrl/DeathmatchRays-v0", base: ../trainer_configs/vizdoom/cig.yaml}
  navigation: {env: "gym:abcrl/MyWayHomeRays-v0", base: ../trainer_configs/vizdoom/my_way_home.yaml}
  searching: {env: "gym:abcrl/DefendTheCenterRays-v0", base: ../trainer_configs/vizdoom/defend_the_center.yaml}
variants:
  Baseline: {human_like.method: none}
  Const: {human_like: {method: constant, W: 1}}
  ABC-RL: {}
  Untrained: {human_like.method: none, max_steps: 1} # random play
baseline: Baseline
seeds: [11, 12, 13]
episodes: 96
