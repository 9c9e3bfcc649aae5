import pytest

from abcrl.config.behaviors import build_trainer_settings
from abcrl.config.converter import SettingError
from abcrl.config.run import load_run_config, uses_abcrl
from abcrl.config.trainers import find_buffer_size_problem, get_learning_rate_schedule
from abcrl.errors import InputError


@pytest.mark.parametrize(
    ("trainer_type", "hyperparameters", "expected"),
    [
        ("abc_ppo", "buffer_init_steps: 0, Tau: 0.005", "Remove buffer_init_steps, Tau"),
        ("abc_vtrace", "init_entcoef: 0.5", "Remove init_entcoef"),
        ("abc_sac", "", "Set trainer_type to abc_ppo"),
        ("sac", "human_like: {}", "Set trainer_type to abc_ppo"),
        ("sac", "human_like: {}, tau: 0.005", "Set trainer_type to abc_ppo. Remove tau"),
    ],
)
def test_sac_config_error_names_sac_and_remedy(tmp_path, trainer_type, hyperparameters, expected):
    path = tmp_path / "bot.yaml"
    behavior = f"trainer_type: {trainer_type}, hyperparameters: {{{hyperparameters}}}"
    path.write_text(f"behaviors: {{Bot: {{{behavior}}}}}")
    assert uses_abcrl(path)
    with pytest.raises(
        InputError, match=r"bot\.yaml: behaviors\.Bot.*SAC.*buffer_size"
    ) as exc_info:
        load_run_config(path)
    assert expected in str(exc_info.value)


@pytest.mark.parametrize(
    ("max_steps", "start_step", "expected"),
    [
        (2047, 0, "max_steps (2,047) can never fill buffer_size (2,048)"),
        (2048, 0, None),
        (9000, 8000, "max_steps (9,000, of which 1,000 remain) can never fill"),
        (9000, 9000, None),
    ],
)
def test_find_buffer_size_problem_counts_remaining_steps(max_steps, start_step, expected):
    behavior = {"max_steps": max_steps, "hyperparameters": {"buffer_size": 2048}}
    settings = build_trainer_settings(behavior | {"trainer_type": "abc_ppo"})
    problem = find_buffer_size_problem(settings, start_step)
    assert problem.startswith(expected) if expected else problem is None


@pytest.mark.parametrize("trainer_type", ["abc_ppo", "abc_poca", "abc_vtrace"])
@pytest.mark.parametrize(
    ("defaults", "hyperparameters", "expected", "expected_beta"),
    [
        ({}, {}, "adaptive", "linear"),
        ({}, {"human_like": {"method": "none"}}, "linear", "linear"),
        ({}, {"human_like": {"W": 1}}, "linear", "linear"),
        ({"human_like": {"W": 1}}, {"human_like": {"W": "auto"}}, "adaptive", "linear"),
        ({"learning_rate_schedule": "constant"}, {}, "constant", "constant"),
        ({}, {"learning_rate_schedule": "linear"}, "linear", "linear"),
        ({"human_like": {"W": 1}}, {"learning_rate_schedule": "Adaptive"}, "adaptive", "linear"),
        (
            {"beta_schedule": "constant"},
            {"learning_rate_schedule": "adaptive"},
            "adaptive",
            "constant",
        ),
    ],
)
def test_learning_rate_schedule_follows_method_unless_named(
    trainer_type, defaults, hyperparameters, expected, expected_beta
):
    settings = build_trainer_settings(
        {"hyperparameters": hyperparameters},
        {"trainer_type": trainer_type, "hyperparameters": defaults},
    ).hyperparameters
    assert get_learning_rate_schedule(settings).value == expected
    assert settings.beta_schedule.value == expected_beta
    if trainer_type != "abc_vtrace":
        assert settings.epsilon_schedule.value == expected.replace("adaptive", "linear")


def test_stock_trainer_rejects_adaptive_schedule():
    hyperparameters = {"learning_rate_schedule": "adaptive"}
    with pytest.raises(SettingError, match="Valid choices: constant, linear"):
        build_trainer_settings({"trainer_type": "ppo", "hyperparameters": hyperparameters})
