# Five people on five levels of Mario AI Benchmark 0.1.9, asked to play freely.
# From Table I of "Learning Human-like Behaviors using NeuroEvolution with Statistical Penalties"
# by Luong Huu Phuc, Kanazawa Naoto and Ikeda Kokolo. The paper does not list its illegal
# combinations: those below are abcrl:platformer's.
format: 1
source: five people playing Mario AI Benchmark (Luong, Kanazawa and Ikeda, Table I, Free)
episodes: 25
per: 3000
decisions_per_second: 24
branches: [2, 2, 2, 2, 2, 2]
illegal: [{2: 1}, {0: 1, 1: 1}, {3: 1, 0: 1}, {3: 1, 1: 1}]
features:
  still: {mean: 0.081, sd: 0.057}  # Stand
  share_0_1: {mean: 0.039, sd: 0.028}  # All-Left
  on_ground: {mean: 0.216, sd: 0.105}  # OnGround
  action_changes: {mean: 0.333, sd: 0.141}  # ChangeAction
  coins: {mean: 0.313, sd: 0.123}  # CollectedCoin
  kills: {mean: 0.338, sd: 0.191}  # KilledEnemy
  illegal: {mean: 0.035, sd: 0.035}  # IllegalAction
  time_spent: {mean: 0.429, sd: 0.178}  # TimeSpent
