import contextlib
from enum import Enum
from pathlib import Path
from typing import Literal

import attrs
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from abcrl.config.converter import unstructure
from abcrl.config.loading import MAX_BYTES, read_yaml, structure
from abcrl.errors import InputError


class Gait(str, Enum):
    WALK = "walk"
    RUN = "run"


@attrs.define
class Leg:
    length: float = attrs.field(validator=attrs.validators.gt(0))


@attrs.define
class Bot:
    steps: int = 1
    W: float | None = 0.5
    awake: bool = True
    name: str = ""
    home: Path | None = None
    gait: Gait = Gait.WALK
    side: Literal["left", "right"] = "left"
    legs: list[Leg] = attrs.Factory(list)
    span: tuple[float, float] = (0, 1)
    keys: "dict[int, int | list[int]]" = attrs.Factory(dict)


@pytest.fixture
def load_config(tmp_path):
    def load_config(text, encoding="utf-8"):
        path = tmp_path / "mon bôt.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return structure(read_yaml(path), Bot, path)

    return load_config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_read_yaml_accepts_encodings_and_newlines(load_config, encoding, newline):
    text = newline.join(["steps: 3", "home: Démos du jeu/été", ""])
    assert load_config(text, encoding) == Bot(steps=3, home=Path("Démos du jeu/été"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("steps: 1e4", Bot(steps=10_000)),
        ("steps: 2.5E+3", Bot(steps=2500)),
        ("steps: '1_000'", Bot(steps=1000)),
        ("steps: 010", Bot(steps=10)),
        ("awake: 'false'", Bot(awake=False)),
        ("AWAKE: No", Bot(awake=False)),
        ("w: Auto", Bot(W=None)),
        ("W:", Bot(W=None)),
        ("gait: RUN\nside: Right", Bot(gait=Gait.RUN, side="right")),
        ("name: no", Bot(name="no")),
        ("name: 2024-02-30", Bot(name="2024-02-30")),
        (r"name: C:\Demos\new", Bot(name=r"C:\Demos\new")),
        ("legs: {length: 2}", Bot(legs=[Leg(2)])),
        ("keys: {0: 1, 1: [2, 3]}", Bot(keys={0: 1, 1: [2, 3]})),
        (
            "legs: [&a {length: 2}, *a, {<<: *a}, {<<: *a, length: 3}]",
            Bot(legs=[Leg(2), Leg(2), Leg(2), Leg(3)]),
        ),
    ],
)
def test_structure_accepts_common_spellings(load_config, text, expected):
    assert load_config(text) == expected


ALIAS_BOMB = "k0: &k0 {a: 1}\n" + "".join(
    f"k{n}: &k{n} {{<<: [*k{n - 1}, *k{n - 1}]}}\n" for n in range(1, 60)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpes: 1", "unknown key 'stpes'. Did you mean steps? Valid keys: steps, W, awake"),
        ("gait: rnu", "gait: unknown choice 'rnu'. Did you mean run? Valid choices: walk, run."),
        ("legs: [{length: 1}, {length: 0}]", "legs[1].length: must be > 0, not 0.0."),
        ("legs: [{}]", "legs[0]: needs the key length"),
        ("legs:\n- length: 1\n  length: 2", "line 3: legs.length is also on line 2"),
        ("steps: 1\nSteps: 2", "steps: is given twice"),
        ("steps:", "steps: has no value"),
        ("steps: 1.5", "steps: needs a whole number"),
        ("steps: true", "steps: needs a whole number"),
        ("steps: 1:30", "steps: needs a whole number"),
        ("W: 0,5", "W: needs a number such as 0.5, not '0,5'"),
        ("W: .nan", "W: needs a number"),
        ("W: 1e999", "W: needs a number"),
        ("awake: flase", "awake: needs true or false, not 'flase'"),
        ("name: 1.10", "name: needs text (put it in quotes)"),
        ("span: [1, 2, 3]", "span: needs a list of 2 values"),
        ("legs:\n\t- length: 1", "Indent with spaces"),
        (r'name: "C:\Users"', "'single quotes'"),
        ("name: !!python/name:os.getcwd", "tags"),
        (r'name: "\U99999999"', "'single quotes'"),
        ("name:\xa0a\nsteps: 1", "no-break spaces"),
        ("```yaml\nsteps: 1\n```", "Remove any ``` lines"),
        ("[a]: 1", "plain name"),
        ("# nothing", "holds no settings"),
        ("name: é".encode("cp1252"), "Save it as UTF-8"),
        pytest.param(ALIAS_BOMB, "more than 20,000 values", id="alias bomb"),
        pytest.param("legs: &a [*a]", "more than 20,000 values", id="alias loop"),
        pytest.param("legs: " + "[" * 40 + "]" * 40, "deeper than 30", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than 1,000,000 bytes", id="large"),
    ],
)
def test_structure_error_names_file_and_key(load_config, text, message):
    with pytest.raises(InputError) as exc_info:
        load_config(text)
    assert message in str(exc_info.value)
    assert "mon bôt.yaml: " in str(exc_info.value)
    assert "\n" not in str(exc_info.value)


def test_read_yaml_rejects_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: cannot be read"):
        read_yaml(tmp_path / "gone.yaml")


numbers = st.floats(allow_nan=False, allow_infinity=False)
bots = st.builds(
    Bot,
    steps=st.integers(-(10**15), 10**15),
    W=st.none() | numbers,
    awake=st.booleans(),
    name=st.text(st.characters(categories=["L", "N", "P", "Zs"])),
    gait=st.sampled_from(Gait),
    legs=st.lists(st.builds(Leg, st.floats(1e-9, 1e9)), max_size=3),
    span=st.tuples(numbers, numbers),
)


@given(bot=bots, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unstructure_round_trip(tmp_path_factory, bot, encoding):
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(yaml.safe_dump(unstructure(bot), allow_unicode=True), encoding=encoding)
    assert structure(read_yaml(path), Bot, path) == bot


YAML_FRAGMENTS = [
    *attrs.fields_dict(Bot),
    ": ",
    "\n",
    "\n  ",
    "- ",
    "&a ",
    "*a",
    "<<",
    "1e4",
    "-.5",
    "auto",
]
YAML_FRAGMENTS += [*"[]{},'\"!?|>%#\t\\\0é", "\\U99999999", "---"]


@given(content=st.binary() | st.lists(st.sampled_from(YAML_FRAGMENTS)).map("".join).map(str.encode))
def test_read_yaml_raises_only_input_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert isinstance(structure(read_yaml(path), Bot, path), Bot)
