import contextlib
import copy
import shlex
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mlagents.plugins import all_trainer_settings, all_trainer_types
from mlagents.plugins.trainer_type import get_default_trainer_types
from mlagents.trainers.settings import RunOptions, ScheduleType, TrainerSettings

from abcrl.config.converter import unstructure
from abcrl.config.human_like import Method, Turn
from abcrl.config.run import (
    load_run_config,
    read_human_like,
    register_hooks,
    structure_run_config,
    uses_abcrl,
)
from abcrl.config.trainers import TRAINER_SETTINGS
from abcrl.errors import InputError

TURN = "turn: {branch: 1, degrees: [0, 24, -24]}"
STOCK_CONFIG = """
default_settings: {max_steps: 1.0e6, network_settings: {hidden_units: 64}}
behaviors:
  Bot:
    trainer_type: ppo
    hyperparameters: {batch_size: 64, epsilon: 0.1}
    network_settings: {memory: {sequence_length: 16}, vis_encode_type: resnet}
    reward_signals:
      gail: {demo_path: a.demo, strength: 0.1}
    self_play: {save_steps: 100, team_change: 700}
    behavioral_cloning: {demo_path: a.demo}
    even_checkpoints: true
env_settings: {seed: 3, env_args: [--fast]}
environment_parameters:
  mass: 2
  size: {sampler_type: multirangeuniform, sampler_parameters: {intervals: [[1, 2], [4, 5]]}}
  wall:
    curriculum:
      - {name: low, value: 1, completion_criteria: {behavior: Bot, threshold: 2}}
      - {name: high, value: {sampler_type: gaussian, sampler_parameters: {mean: 4}}}
"""


def make_config(hyperparameters="", behavior="", human_like="", top="", trainer="abc_ppo"):
    return (
        f"behaviors:\n  Bot:\n    trainer_type: {trainer}\n    {behavior}\n"
        f"    hyperparameters:\n      {hyperparameters}\n"
        f"      human_like:\n        {TURN}\n        {human_like}\n{top}"
    )


@pytest.fixture
def write_config(tmp_path):
    def write_config(text):
        path = tmp_path / "bot.yaml"
        path.write_text(text, encoding="utf-8")
        return path

    return write_config


@pytest.fixture
def parse_stock_options(monkeypatch):
    """ML-Agents' `RunOptions.from_dict`, with its class-level defaults reset."""
    get_default_trainer_types()
    for name, cls in TRAINER_SETTINGS.items():
        monkeypatch.setitem(all_trainer_settings, name, cls)
        monkeypatch.setitem(all_trainer_types, name, all_trainer_types.get(name))
    register_hooks()
    monkeypatch.setattr(TrainerSettings, "default_override", None)

    def parse_options(data):
        TrainerSettings.default_override = None
        return RunOptions.from_dict(data)

    return parse_options


@pytest.fixture
def load_options(write_config, parse_stock_options):
    return lambda text: parse_stock_options(load_run_config(write_config(text)))


def convert_to_abcrl(stock_text):
    data = yaml.safe_load(stock_text)
    for behavior in data["behaviors"].values():
        behavior["trainer_type"] = "abc_" + behavior["trainer_type"]
        behavior["hyperparameters"]["human_like"] = yaml.safe_load(TURN)
    return yaml.safe_dump(data)


def get_stock_values(options):
    values = unstructure(options)
    for behavior in values["behaviors"].values():
        behavior["trainer_type"] = behavior["trainer_type"].removeprefix("abc_")
        hyperparameters = behavior["hyperparameters"]
        hyperparameters.pop("human_like", None)
        # If it is left out, abcrl chooses the schedule later, by the method.
        hyperparameters["learning_rate_schedule"] = (
            hyperparameters.get("learning_rate_schedule") or "linear"
        )
    return values


def test_load_run_config_matches_stock_parser(load_options, parse_stock_options):
    assert get_stock_values(load_options(convert_to_abcrl(STOCK_CONFIG))) == unstructure(
        parse_stock_options(yaml.safe_load(STOCK_CONFIG))
    )


def test_load_run_config_preserves_unity_example_values(
    load_options, parse_stock_options, reference_data
):
    paths = sorted(reference_data.glob("configs/*/*.yaml"))
    assert paths
    for path in paths:
        text = path.read_text("utf-8")
        assert not uses_abcrl(path)
        assert get_stock_values(load_options(convert_to_abcrl(text))) == unstructure(
            parse_stock_options(yaml.safe_load(text))
        ), path


@pytest.mark.parametrize(
    "text",
    [
        convert_to_abcrl(STOCK_CONFIG),
        make_config(trainer="abc_vtrace", human_like="illegal: {0: 1, 1: 2}"),
        make_config(trainer="abc_poca", human_like="costs: {jerk: {limit: 1e-3}}"),
    ],
    ids=["ppo", "vtrace", "poca"],
)
def test_load_run_config_reloads_saved_configuration(load_options, text):
    options = load_options(text)
    assert load_options(yaml.dump(options.as_dict(), sort_keys=False)) == options


def test_load_run_config_accepts_common_spellings(load_options):
    text = make_config("Buffer_Size: 1e4", "threaded: 'false'", "Method: AB_CPO", trainer="ABC_PPO")
    settings = load_options(text).behaviors["Bot"]
    assert (settings.trainer_type, settings.threaded) == ("abc_ppo", False)
    assert settings.hyperparameters.buffer_size == 10_000
    assert settings.hyperparameters.human_like.method is Method.AB_CPO


def test_schedules_default_to_learning_rate_schedule(load_options):
    text = make_config("learning_rate_schedule: Constant\n      epsilon_schedule: linear")
    hyperparameters = load_options(text).behaviors["Bot"].hyperparameters
    assert hyperparameters.beta_schedule is ScheduleType.CONSTANT
    assert hyperparameters.epsilon_schedule is ScheduleType.LINEAR


def test_vtrace_defaults(load_options):
    settings = load_options(make_config("batch_size: 2048", trainer="abc_vtrace")).behaviors["Bot"]
    assert (settings.threaded, settings.time_horizon) == (True, 32)
    assert settings.hyperparameters.buffer_size == 2048
    text = make_config(trainer="abc_vtrace", top="default_settings: {threaded: false}")
    assert not load_options(text).behaviors["Bot"].threaded


MIXED_CONFIG = f"""
default_settings:
  trainer_type: abc_ppo
  hyperparameters: {{batch_size: 32, human_like: {{{TURN}, W: 2}}}}
behaviors:
  Stock: {{trainer_type: ppo, hyperparameters: }}
  Sac: {{trainer_type: sac}}
  Analogue:
    hyperparameters: {{Human_Like: {{turn: {{continuous: 0, degrees: 10}}}}}}
"""


def test_inherit_defaults_omits_keys_of_other_trainers(load_options):
    behaviors = load_options(MIXED_CONFIG).behaviors
    for name in ("Stock", "Sac"):
        assert behaviors[name].hyperparameters.batch_size == 32
        assert not hasattr(behaviors[name].hyperparameters, "human_like")
    analogue = behaviors["Analogue"].hyperparameters.human_like
    assert (analogue.turn, analogue.W) == (Turn(continuous=0, degrees=[10]), 2)
    assert behaviors["Unnamed"].hyperparameters.human_like.turn.branch == 1


def test_inherit_defaults_merges_human_like(load_options):
    top = "default_settings: {trainer_type: abc_ppo, hyperparameters: {human_like: {W: 3}}}"
    assert load_options(make_config(top=top)).behaviors["Bot"].hyperparameters.human_like.W == 3


def test_load_run_config_ignores_previous_defaults(load_options, write_config):
    load_options(make_config(top="default_settings: {max_steps: 7}"))
    assert load_run_config(write_config(make_config()))["behaviors"]["Bot"]["max_steps"] == 500_000
    assert TrainerSettings.default_override.max_steps == 7


@pytest.mark.parametrize(("size", "units"), [("2e1", 20), ("", 128)])
def test_load_run_config_applies_encoding_size_without_logging(write_config, caplog, size, units):
    path = write_config(
        make_config(behavior=f"reward_signals: {{rnd: {{encoding_size: {size} }}}}")
    )
    signal = load_run_config(path)["behaviors"]["Bot"]["reward_signals"]["rnd"]
    assert signal["network_settings"]["hidden_units"] == units
    assert not caplog.records  # ML-Agents' warning would corrupt the output of --json


def test_load_run_config_adds_no_env_settings_defaults(write_config):
    config = load_run_config(write_config(make_config(top="env_settings: {NUM_ENVS: '4'}")))
    assert config["env_settings"] == {"num_envs": 4}


LESSONS = (
    "environment_parameters: {wall: {curriculum: [{name: a, value: 1%s}, {name: b, value: 2}]}}"
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            make_config("learning_rate: -1"),
            "Bot.hyperparameters.learning_rate: must be from 1e-12 to 1",
        ),
        (make_config("batch_size: 1e6"), "batch_size: is 1000000, more than buffer_size (10240)"),
        (make_config("buffer_size:"), "buffer_size: has no value"),
        (make_config("max_steps: 5"), "max_steps: belongs directly under the behavior's name"),
        (
            make_config("W: 5"),
            "hyperparameters.W: belongs directly under hyperparameters.human_like",
        ),
        (make_config(human_like="h: 0"), "behaviors.Bot.hyperparameters.human_like.h: must be > 0"),
        (
            make_config(human_like="windw: 4"),
            "human_like: unknown key 'windw'. Did you mean window?",
        ),
        (
            make_config(behavior="human_like: {}"),
            "Bot.human_like: belongs directly under a behavior's",
        ),
        (
            make_config(behavior="reward_signals: {extrinsic: {gamma: 9}}"),
            "gamma: must be from 0 to 1",
        ),
        (make_config(behavior="reward_signals: {gail: }"), "gail: needs the key demo_path"),
        (make_config(behavior="network_settings: {hiden_units: 4}"), "Did you mean hidden_units?"),
        (make_config(behavior="network_settings: {memory: {memory_size: 3}}"), "divisible by 2"),
        (make_config(behavior="self_play: {widow: 3}"), "self_play: unknown key 'widow'"),
        (
            make_config(behavior="even_checkpoints: on\n    keep_checkpoints: 0"),
            "must be at least 1",
        ),
        (make_config(behavior="use_recurrent: true"), "Bot.use_recurrent: is no longer read"),
        (
            make_config(behavior="network_settings: {use_recurrent: false}"),
            "`memory: {sequence_length",
        ),
        (
            make_config(behavior="network_settings: {memory_size: 8}"),
            "under network_settings.memory",
        ),
        (
            make_config(top="curriculum: {Bot: {}}"),
            "curriculum: is in the format of ML-Agents 0.18",
        ),
        (make_config(trainer="ppo"), "human_like: needs one of the trainer types abc_ppo"),
        (
            make_config(trainer="abc-ppo"),
            "trainer_type: unknown choice 'abc-ppo'. Did you mean abc_ppo?",
        ),
        (
            make_config(top="engine_settings: {no_graphics: flase}"),
            "no_graphics: needs true or false",
        ),
        (make_config(top="default_settings: {max_step: 1}"), "yaml: default_settings: unknown key"),
        (make_config(top="default_settings: {trainer_type: pop}"), "default_settings.trainer_type"),
        (make_config(top=LESSONS % ""), "wall.curriculum[0]: needs completion_criteria"),
        (make_config(top=LESSONS % ", completion_criteria: {behavior: Bott}"), "Did you mean Bot?"),
        (
            make_config(top="environment_parameters: {a: {curiculum: []}}"),
            "Did you mean curriculum?",
        ),
        (
            make_config(top="environment_parameters: {a: {curriculum: []}}"),
            "a.curriculum: needs at least",
        ),
        (
            make_config(top="environment_parameters: {a: {sampler_type: uniform}}"),
            "environment_parameters.a: Sampler configuration does not contain sampler_parameters",
        ),
        (make_config(behavior="reward_signals:"), "Bot.reward_signals: is empty"),
        (make_config("rho_bar: 0", trainer="abc_vtrace"), "hyperparameters.rho_bar: must be > 0"),
        (f"human_like: {{{TURN}}}", "human_like: belongs directly under a behavior's"),
    ],
    ids=lambda value: value[-30:],
)
def test_load_run_config_error_names_key(write_config, text, message):
    path = write_config(text)
    assert uses_abcrl(path)
    with pytest.raises(InputError, match=r"bot\.yaml: ") as exc_info:
        load_run_config(path)
    assert message in str(exc_info.value)


def test_uses_abcrl_ignores_comments_and_run_id(write_config):
    assert not uses_abcrl(
        write_config(STOCK_CONFIG + "# trainer_type: abc_ppo\ndebug: true\ndebug: false")
    )
    saved_by_a_run = STOCK_CONFIG + "checkpoint_settings: {run_id: abc_ppo}"
    assert not uses_abcrl(write_config(saved_by_a_run))


@pytest.mark.parametrize(
    "content",
    [
        (STOCK_CONFIG + "# Größe – trainer_type: abc_ppo").encode("cp1252"),
        (STOCK_CONFIG + "checkpoint_settings: {run_id: human_like}").encode(),
        STOCK_CONFIG.replace("Bot", "HumanLike").replace("mass", "human_like").encode(),
        STOCK_CONFIG.replace("trainer_type: ppo", "trainer_type: abcde").encode(),
        b"behaviors:\n\tBot: [",
    ],
    ids=["cp1252", "run id", "names", "another plugin", "not YAML"],
)
def test_uses_abcrl_is_false_without_abcrl_trainer(tmp_path, content):
    (tmp_path / "bot.yaml").write_bytes(content)
    assert not uses_abcrl(tmp_path / "bot.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_uses_abcrl_handles_encodings_and_invalid_yaml(tmp_path, encoding):
    (tmp_path / "bot.yaml").write_text("# é\n" + make_config(top="\t["), encoding=encoding)
    assert uses_abcrl(tmp_path / "bot.yaml")


def test_old_format_error_gives_working_upgrade_command(write_config):
    old = write_config("default: {trainer: ppo, use_recurrent: false}\nBot: {batch_size: 32}")
    with pytest.raises(InputError, match="upgrade script") as exc_info:
        load_run_config(old)
    _, _, script, _, _ = shlex.split(str(exc_info.value).partition("script: ")[2])
    new = old.with_name("new.yaml")
    subprocess.run([sys.executable, "-c", script, old, new], check=True)
    assert load_run_config(new)["behaviors"]["Bot"]["hyperparameters"]["batch_size"] == 32


def iterate_key_paths(data, path=()):
    children = data.items() if isinstance(data, dict) else enumerate(data)
    for key, value in children:
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from iterate_key_paths(value, (*path, key))


VALID_CONFIG = yaml.safe_load(convert_to_abcrl(STOCK_CONFIG))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
arbitrary_values = (
    scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=2), scalars)
)


@given(st.sampled_from(list(iterate_key_paths(VALID_CONFIG))), arbitrary_values)
def test_structure_run_config_is_idempotent_or_raises_input_error(path, value):
    data = node = copy.deepcopy(VALID_CONFIG)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    normalized = None
    with contextlib.suppress(InputError):
        normalized = structure_run_config(data, "bot.yaml").as_dict()
    assert normalized is None or structure_run_config(normalized, "again").as_dict() == normalized


def test_read_human_like_selects_behavior(write_config):
    path = write_config(MIXED_CONFIG)
    assert read_human_like(path, "Analogue?team=1").turn == Turn(continuous=0, degrees=[10])
    assert read_human_like(path, "Unnamed").turn.branch == 1
    with pytest.raises(InputError, match="Name one behavior"):
        read_human_like(path)
    assert read_human_like(write_config(make_config(human_like="W: 4")), "Any name").W == 4
    assert read_human_like(write_config("human_like: {window: 5}")).window == 5
    with pytest.raises(InputError, match="has no human_like"):
        read_human_like(write_config(STOCK_CONFIG))


def test_read_human_like_does_not_import_torch(write_config):
    script = "import sys, abcrl.config.run as run; run.read_human_like(sys.argv[1]); "
    script += "print('torch' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", script, write_config(make_config())]).strip()
        == b"False"
    )


def test_read_human_like_defaults_without_block(write_config):
    assert read_human_like(write_config("behaviors: {Bot: {trainer_type: abc_ppo}}")).turn is None
