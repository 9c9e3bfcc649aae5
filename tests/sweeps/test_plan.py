import copy

import pytest
import yaml

from abcrl.config.loading import structure
from abcrl.config.sweep import Sweep, read_sweep
from abcrl.errors import InputError
from abcrl.sweeps.plan import plan_jobs
from humans import wire
from humans.demo_factory import write_demo

BASE = yaml.safe_load("""
behaviors:
  Banana:
    trainer_type: abc_ppo
    hyperparameters:
      human_like: {turn: {branch: 1, degrees: [0, 24, -24]}, window: 6}
""")


def make_jobs(**keys):
    sweep = {"base": BASE, "envs": "abcrl:banana", "variants": {"ABC": None}, "seeds": 1} | keys
    return plan_jobs(structure(sweep, Sweep, "s.yaml"), "s.yaml")


def get_hyperparameters(job):
    return job.config["behaviors"]["Banana"]["hyperparameters"]


def test_plan_jobs_expands_grid_except_baseline():
    jobs = make_jobs(
        variants={"PPO": {"trainer_type": "ppo"}, "Const": {"human_like": {"method": "constant"}}},
        grid={"human_like.W": [0.5, 2]},
        seeds=[7, 3],
        baseline="ppo",
        areas=8,
    )
    names = ["PPO", "Const W=0.5", "Const W=2"]
    assert [(job.seed, job.variant) for job in jobs] == [(s, n) for s in (7, 3) for n in names]
    assert len({job.name for job in jobs}) == 6
    assert "human_like" not in get_hyperparameters(jobs[0])
    human_like = get_hyperparameters(jobs[2])["human_like"]
    assert (human_like["method"], human_like["W"], human_like["window"]) == ("constant", 2, 6)
    assert jobs[3].config["env_settings"] == {"env_path": "abcrl:banana", "num_areas": 8, "seed": 3}


@pytest.mark.parametrize(
    ("schedule", "expected"), [("adaptive", "linear"), ("constant", "constant")]
)
def test_plan_jobs_gives_stock_variant_only_stock_schedule(schedule, expected):
    variants = {"PPO": {"trainer_type": "ppo"}, "ABC": None}
    settings = {"hyperparameters.learning_rate_schedule": schedule}
    jobs = make_jobs(variants=variants, settings=settings)
    schedules = [get_hyperparameters(job).get("learning_rate_schedule") for job in jobs]
    assert schedules == [expected, schedule]


def test_plan_jobs_shares_evaluation_settings_on_held_out_seeds():
    variants = {"PPO": {"trainer_type": "ppo"}, "Wide": {"human_like.window": 20}}
    jobs = make_jobs(variants=variants, seeds=2)
    assert {job.evaluation.measures["Banana"].window for job in jobs} == {6}
    assert not {job.evaluation.seed for job in jobs} & {job.seed for job in jobs}


def test_plan_jobs_applies_per_game_base_and_settings(tmp_path):
    (tmp_path / "été base.yaml").write_text(yaml.safe_dump(BASE))
    (tmp_path / "s.yaml").write_text(
        "settings: {max_steps: 1e3, environment_parameters.size: 2}\n"
        "envs:\n"
        "  short: {env: 'abcrl:banana', base: été base.yaml}\n"
        "  long: {env: 'abcrl:banana+dial', base: été base.yaml, settings: {Max_Steps: 5e3}}\n"
        "variants: {ABC: }\nseeds: 1",
        encoding="utf-8",
    )
    jobs = plan_jobs(read_sweep(tmp_path / "s.yaml"))
    assert [job.config["behaviors"]["Banana"]["max_steps"] for job in jobs] == [1000, 5000]
    assert list(jobs[0].config["environment_parameters"]) == ["size"]


def test_job_name_depends_on_normalized_config(tmp_path):
    def get_job_name(**keys):
        return make_jobs(**keys)[0].name

    assert (
        get_job_name()
        == get_job_name(settings={"MAX_STEPS": "5e5"})
        == get_job_name(episodes=5, seeds=3)
    )
    changes = [{}, {"settings": {"max_steps": 9}}, {"areas": 2}, {"seeds": [2]}]
    assert len({get_job_name(**change) for change in changes}) == len(changes)

    names = set()
    for action in (1, 2):
        content = wire.encode_demo(wire.encode_episodes([[action]]))
        (tmp_path / "me.demo").write_bytes(content)
        names.add(get_job_name(settings={"behavioral_cloning.demo_path": str(tmp_path)}))
    assert len(names) == 2


def test_job_name_changes_with_persona_directories(tmp_path):
    write_demo(tmp_path / "Mia/a.demo", [[1, 1]], (3, 3))
    settings = {"human_like.humans": str(tmp_path)}
    [before] = make_jobs(settings=settings)
    (tmp_path / "Mia").rename(tmp_path / "Tom")
    assert make_jobs(settings=settings)[0].name != before.name


def test_job_name_has_no_path_separators():
    assert make_jobs(variants={"../../x": None})[0].name.startswith("abcrl-banana_x_seed1_")


def test_plan_jobs_does_not_mutate_config():
    before = copy.deepcopy(BASE)
    make_jobs(variants={"PPO": {"trainer_type": "ppo", "hyperparameters.beta": 0.1}})
    assert before == BASE


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variants": {"A": {"human_like.h": 0}}}, r"as A: .*human_like\.h: must be > 0"),
        ({"grid": {"max_step": [1]}}, "Did you mean max_steps"),
        ({"baseline": "ABD"}, "baseline: unknown choice 'ABD'. Did you mean ABC"),
        ({"settings": {"human_like.humans": "gone"}}, "humans: gone does not exist"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"seeds": 0}, "at least one"),
        ({"seeds": 10**12}, "more than 2,000 runs"),
        ({"base": None}, "'base' is missing"),
        ({"envs": "abcrl:bananna"}, "no built-in game"),
        ({"grid": {"human_like.turn.branch": [1, 9]}}, "branch is 9, which the game lacks"),
    ],
)
def test_plan_jobs_rejects_invalid_sweep(keys, message):
    with pytest.raises(InputError, match=message):
        make_jobs(**keys)


def test_plan_jobs_warns_once_about_unfillable_buffer(caplog):
    make_jobs(settings={"max_steps": 100}, variants={"A": None, "B": None})
    assert caplog.text.count("max_steps (100) can never fill buffer_size") == 1
