from abcrl.config.paths import find_config_paths
from abcrl.config.run import load_run_config, read_human_like

CONFIG = """
default_settings:
  trainer_type: abc_ppo
  hyperparameters:
    human_like: {humans: {everyone: Demos/}}
behaviors:
  Humans:
    hyperparameters:
      human_like:
        Humans: {007: Demos/Mia, 1.10: [Demos/Tom, 2024], no: 'abcrl:platformer-free'}
"""
EXPECTED = {"007": "Demos/Mia", "1.10": ["Demos/Tom", "2024"], "no": "abcrl:platformer-free"}


def test_humans_mapping_keeps_names_and_replaces_default(tmp_path):
    (tmp_path / "bot.yaml").write_text(CONFIG)
    assert read_human_like(tmp_path / "bot.yaml").humans == EXPECTED
    config = load_run_config(tmp_path / "bot.yaml")
    assert config["behaviors"]["Humans"]["hyperparameters"]["human_like"]["humans"] == EXPECTED
    paths = [entry.path.as_posix() for entry in find_config_paths(config)]
    assert paths == ["Demos/Mia", "Demos/Tom", "2024", "Demos"]
