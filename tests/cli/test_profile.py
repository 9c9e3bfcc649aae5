import json

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.humans.profile_files import read_profile
from humans import wire
from humans.demo_factory import write_demo


def run_profile(*arguments):
    return CliRunner().invoke(app, ["profile", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def demo(tmp_path):
    content = wire.encode_demo(wire.encode_episodes([[1, 2, 0, 0]] * 5), closed=False)
    (tmp_path / "Mia.demo").write_bytes(content)
    return tmp_path / "Mia.demo"


def test_profile_json_counts_and_bands(demo, tmp_path):
    (tmp_path / "bot.yaml").write_text("human_like: {turn: {branch: 0, degrees: [0, 24, -24]}}")
    fields = json.loads(run_profile(demo, "--config", tmp_path / "bot.yaml", "--json"))
    assert (fields["decisions"], fields["episodes"]) == (20, 5)
    assert fields["features"]["shaking"] == pytest.approx({"mean": 3 / 7 / 4, "sd": 0}, abs=1e-6)
    assert fields["cut_short"] == [str(demo)]


def test_profile_without_config(demo):
    rows = [line.split() for line in run_profile(demo).splitlines() if line.strip()]
    assert ["still", "0.5000", "0.0000"] in rows
    assert "shaking" not in [row[0] for row in rows]


def test_profile_output_replaces_only_a_profile(demo, tmp_path):
    for player in ("Mia", "Zoë"):
        run_profile(demo, "--output", tmp_path / "people.yaml", "--player", player)
    assert read_profile(tmp_path / "people.yaml").source == "Zoë"
    (tmp_path / "bot.yaml").write_text("behaviors: {}")
    for existing_file in (demo, tmp_path / "bot.yaml"):
        before = existing_file.read_bytes()
        with pytest.raises(InputError, match=existing_file.name):
            run_profile(demo, "--output", existing_file)
        assert existing_file.read_bytes() == before


def test_profile_spread_between_recordings(demo, tmp_path):
    assert "Between recordings" not in run_profile(demo)
    (tmp_path / "Zoë.demo").write_bytes(wire.encode_demo(wire.encode_episodes([[1, 1, 1, 0]] * 5)))
    still = json.loads(run_profile(tmp_path, "--json"))["between_recordings"]["still"]
    assert (still["lowest"], still["highest"], still["lowest_in"]) == (0.25, 0.5, "Zoë.demo")
    rows = [line.split() for line in run_profile(tmp_path).splitlines()]
    assert ["still", "0.1768", "0.2500", "Zoë.demo", "0.5000", "Mia.demo"] in rows


def test_profile_hold_lengths(tmp_path):
    actions = [0] * 9 + [1, 1, 1, 0, 2, 2, 2, 1, 0, 0, 1, 1, 1] + [0] * 9
    (tmp_path / "Mia.demo").write_bytes(wire.encode_demo(wire.encode_episodes([actions])))
    (tmp_path / "bot.yaml").write_text("human_like: {controls: {strafe: {branch: 0}}}")
    output = run_profile(
        tmp_path, "--config", tmp_path / "bot.yaml", "--plot", tmp_path / "holds.svg"
    )
    rows = [line.replace("#", "").split() for line in output.splitlines()]
    for row in (
        ["1", "25%", "50%"],
        ["2", "0%", "50%"],
        ["3-4", "75%", "0%"],
        ["9-16", "0%", "0%"],
    ):
        assert row in rows
    assert ">strafe: held<" in (tmp_path / "holds.svg").read_text("utf-8")
    with pytest.raises(InputError, match=r"ends in \.svg or \.png"):
        run_profile(tmp_path, "--plot", tmp_path / "Mia.demo")


def test_profile_reports_and_saves_personas(tmp_path):
    demos = tmp_path / "Demos"
    write_demo(demos / "Mia/a.demo", [1, 0] * 300)
    write_demo(demos / "Zoë/a.demo", [1, 1, 1, 0] * 75)
    (demos / "Mia.meta").write_text("fileFormatVersion: 2")
    output = run_profile(demos, "--output", tmp_path / "people.yaml")
    rows = [line.split() for line in output.splitlines()]
    assert ["Mia", "1.0", "1", "300"] in rows and ["Zoë", "0.5", "1", "150"] in rows
    assert ["still", "0.1768", "0.2500", "Zoë", "0.5000", "Mia"] in rows
    assert [track.persona for track in read_profile(tmp_path / "people.yaml").tracks] == [
        "Mia",
        "Zoë",
    ]
    personas = json.loads(run_profile(*demos.iterdir(), "--json"))["personas"]
    assert {name: entry["features"]["still"]["mean"] for name, entry in personas.items()} == {
        "Mia": 0.5,
        "Zoë": 0.25,
    }
    assert list(
        json.loads(run_profile(demos / "Mia", "--player", "Tom", "--json"))["personas"]
    ) == ["Tom"]
