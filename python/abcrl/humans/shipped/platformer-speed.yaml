# Five people on five levels of Mario AI Benchmark 0.1.9, asked to run as fast as they could.
# From Table I of "Learning Human-like Behaviors using NeuroEvolution with Statistical Penalties"
# by Luong Huu Phuc, Kanazawa Naoto and Ikeda Kokolo. The paper does not list its illegal
# combinations: those below are abcrl:platformer's.
format: 1
source: five people playing Mario AI Benchmark (Luong, Kanazawa and Ikeda, Table I, Speed)
episodes: 25
per: 3000
decisions_per_second: 24
branches: [2, 2, 2, 2, 2, 2]
illegal: [{2: 1}, {0: 1, 1: 1}, {3: 1, 0: 1}, {3: 1, 1: 1}]
features:
  still: {mean: 0.033, sd: 0.029}  # Stand
  share_0_1: {mean: 0.017, sd: 0.014}  # All-Left
  on_ground: {mean: 0.109, sd: 0.058}  # OnGround
  action_changes: {mean: 0.200, sd: 0.079}  # ChangeAction
  coins: {mean: 0.272, sd: 0.098}  # CollectedCoin
  kills: {mean: 0.242, sd: 0.120}  # KilledEnemy
  illegal: {mean: 0.044, sd: 0.041}  # IllegalAction
  time_spent: {mean: 0.261, sd: 0.107}  # TimeSpent
