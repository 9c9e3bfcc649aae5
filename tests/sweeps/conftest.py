import pytest

BASE = """
behaviors:
  Banana:
    trainer_type: abc_ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 512
      human_like: {turn: {branch: 1, degrees: [0, 24, -24]}}
    network_settings: {hidden_units: 16, num_layers: 1}
    max_steps: 2500
    summary_freq: 500
"""


@pytest.fixture
def write_sweep(tmp_path):
    """Writes a sweep of brief runs on Banana, given its other keys."""

    def write(keys):
        (tmp_path / "base.yaml").write_text(BASE)
        path = tmp_path / "sweep.yaml"
        path.write_text(f"base: base.yaml\nenvs: abcrl:banana\nseeds: 1\n{keys}", encoding="utf-8")
        return path

    return write
