"""Builds the blind rating study of the statistical penalties paper (section V).

The page identifies clips only by index. A separate key file, which raters do not get, maps each
clip to its player.
"""

import itertools
import json
import math
import random
import secrets
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import attr

from abcrl.config.converter import unstructure
from abcrl.config.formats import validate_format_version
from abcrl.config.loading import read_yaml, structure
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.reports.pages import render_page

if TYPE_CHECKING:
    from abcrl.study.clips import Clip

STUDY_FORMAT = 1
MAX_PAIRS = 200
MAX_VIDEO_BYTES = 150_000_000  # browsers fail to load a page of a little over twice this size

Pair = list[tuple[str, "Clip"]]  # (player, clip), left and then right


@attr.s(auto_attribs=True, kw_only=True)
class ClipOrigin:
    player: str
    source: str


@attr.s(auto_attribs=True, kw_only=True)
class StudyKey:
    format: int = STUDY_FORMAT
    study: str
    players: list[str]
    clips: dict[str, ClipOrigin]  # by the clip's name in ratings files


def compute_pair_count(player_count: int, min_pair_count: int) -> int:
    """Round `min_pair_count` up so that each ordered pair of players occurs equally often."""
    if player_count < 2:
        raise InputError("A study compares at least two players. Give each as NAME=PATH.")
    round_robin_size = player_count * (player_count - 1)
    pair_count = math.ceil(min_pair_count / round_robin_size) * round_robin_size
    if pair_count > MAX_PAIRS:
        raise InputError(
            f"That takes {pair_count} pairs, and the limit is {MAX_PAIRS}. Ask for fewer."
        )
    return pair_count


def schedule_pairs(clips: dict[str, list["Clip"]], min_pair_count: int, seed: int) -> list[Pair]:
    """Return shuffled pairs on a shared level, preferring the least used clips and levels."""
    rng = random.Random(seed)
    matchups = list(itertools.permutations(clips, 2))
    levels: dict[str, dict[str, list[Clip]]] = {name: {} for name in clips}
    for name, player_clips in clips.items():
        for clip in rng.sample(player_clips, len(player_clips)):
            levels[name].setdefault(clip.level, []).append(clip)
    use_counts: Counter[tuple[str, str]] = Counter()
    pairs = []
    for matchup in matchups * (compute_pair_count(len(clips), min_pair_count) // len(matchups)):
        shared_levels = [level for level in levels[matchup[0]] if level in levels[matchup[1]]]
        if not shared_levels:
            raise InputError(
                f"{matchup[0]} and {matchup[1]} never played the same level of the same game, so "
                "they cannot be compared. Record them on the same ones, or change --env."
            )
        level = min(
            shared_levels, key=lambda level: sum(use_counts[name, level] for name in matchup)
        )
        choices = {name: levels[name][level] for name in matchup}
        pairs.append(
            [
                (name, player_clips[use_counts[name, level] % len(player_clips)])
                for name, player_clips in choices.items()
            ]
        )
        use_counts.update((name, level) for name in matchup)
    return rng.sample(pairs, len(pairs))


def get_key_path(page: Path) -> Path:
    return page.with_suffix(".key.json")


def check_study_path_unused(page: Path) -> None:
    """Refuse to overwrite a study: its ratings cannot be analysed without its key."""
    for path in (page, get_key_path(page)):
        if path.exists():
            raise InputError(
                f"{path}: exists, and raters may have that study. Give another --output."
            )


def write_study(
    pairs: list[Pair], players: list[str], page: Path, seconds: float, goal: str
) -> None:
    """Write `page` and its key. `seconds` limits each clip, and `goal` is shown to raters."""
    clips = {clip.source: clip for pair in pairs for _, clip in pair}
    if (size := sum(clip.get_file_size() for clip in clips.values())) > MAX_VIDEO_BYTES:
        raise InputError(
            f"The videos come to {size:,} bytes, and the limit for a page is {MAX_VIDEO_BYTES:,}. "
            "Shorten or compress them."
        )
    key = StudyKey(study=f"study-{secrets.token_hex(4)}", players=players, clips={})
    schedule = []
    for number, pair in enumerate(pairs, 1):
        names = [f"pair{number}{side}" for side in "ab"]  # never parsed as a date
        for name, (player, clip) in zip(names, pair, strict=True):
            key.clips[name] = ClipOrigin(player=player, source=clip.source)
        clip_indices = [list(clips).index(clip.source) for _, clip in pair]
        schedule.append(list(zip(names, clip_indices, strict=True)))
    serialized_clips = [clip.serialize(seconds) for clip in clips.values()]
    content = render_page(
        "study.html",
        "abcrl.study",
        study_id=key.study,
        pairs=schedule,
        clips=serialized_clips,
        max_clip_seconds=seconds,
        goal=goal,
    )
    text = json.dumps(unstructure(key), indent=2, ensure_ascii=False)
    write_atomically(get_key_path(page), text.encode(errors="replace"))
    write_atomically(page, content)


def read_key(path: Path) -> StudyKey:
    """Read a study's key. `path` is the key file, or the page in the same directory."""
    path = get_key_path(path) if path.suffix.lower() == ".html" else path
    fields = read_yaml(path) if path.suffix.lower() == ".json" else {}
    if not isinstance(fields.get("format"), int) or "study" not in fields:
        raise InputError(f"{path}: is not a study's key. Give its .key.json before the ratings.")
    validate_format_version(path, fields["format"], STUDY_FORMAT)
    key = structure(fields, StudyKey, path)
    if {origin.player for origin in key.clips.values()} != set(key.players):
        raise InputError(f"{path}: its clips do not match its players. Restore it.")
    return key
