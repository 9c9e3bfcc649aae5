format: 1
source: browser (scripted)
decisions: 16000
episodes: 32
score: 16.875
decisions_per_second: 12.5
continuous: 0
branches: [3, 3]
turn:
  branch: 1
  degrees: [0.0, 24.0, -24.0]
window: 8
dead_zone: 3.0
features:
  shaking: {mean: 0.0442054, sd: 0.012593}
  spinning: {mean: 0.0045, sd: 0.00254}
  jitter: {mean: 0.0442054, sd: 0.012593}
  net_rotation: {mean: 0.00402917, sd: 0.00314646}
  still: {mean: 0.18175, sd: 0.0654725}
  action_changes: {mean: 0.423937, sd: 0.0433128}
  time_spent: {mean: 500.0, sd: 0.0}
  share_0_0: {mean: 0.309938, sd: 0.0736592}
  share_0_1: {mean: 0.634062, sd: 0.0664112}
  share_0_2: {mean: 0.056, sd: 0.0333234}
  share_1_0: {mean: 0.644563, sd: 0.0659408}
  share_1_1: {mean: 0.18675, sd: 0.0453253}
  share_1_2: {mean: 0.168687, sd: 0.0543171}
