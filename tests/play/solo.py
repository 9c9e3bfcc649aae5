"""Running one policy in a game with a single behavior."""

from abcrl.play.loop import play_behaviors


def play(game, policy, settings, episodes=1, **options):
    (result,) = play_behaviors(game, lambda *_: (policy, settings), episodes, **options).values()
    return result
