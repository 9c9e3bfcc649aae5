# Five people on five levels of Mario AI Benchmark 0.1.9, asked to collect as many coins as they could.
# From Table I of "Learning Human-like Behaviors using NeuroEvolution with Statistical Penalties"
# by Luong Huu Phuc, Kanazawa Naoto and Ikeda Kokolo. The paper does not list its illegal
# combinations: those below are abcrl:platformer's.
format: 1
source: five people playing Mario AI Benchmark (Luong, Kanazawa and Ikeda, Table I, Coin)
episodes: 25
per: 3000
decisions_per_second: 24
branches: [2, 2, 2, 2, 2, 2]
illegal: [{2: 1}, {0: 1, 1: 1}, {3: 1, 0: 1}, {3: 1, 1: 1}]
features:
  still: {mean: 0.192, sd: 0.114}  # Stand
  share_0_1: {mean: 0.136, sd: 0.036}  # All-Left
  on_ground: {mean: 0.425, sd: 0.129}  # OnGround
  action_changes: {mean: 0.611, sd: 0.137}  # ChangeAction
  coins: {mean: 0.466, sd: 0.096}  # CollectedCoin
  kills: {mean: 0.418, sd: 0.206}  # KilledEnemy
  illegal: {mean: 0.071, sd: 0.067}  # IllegalAction
  time_spent: {mean: 0.814, sd: 0.183}  # TimeSpent
