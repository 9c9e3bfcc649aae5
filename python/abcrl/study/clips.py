"""Collects a rating study's clips from brains, recordings of built-in games, or videos."""

import base64
import hashlib
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionTuple

from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame
from abcrl.games.catalog import open_built_in
from abcrl.humans.poses import EpisodePoses, read_poses
from abcrl.humans.recordings import read_recordings
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.loop import iterate_steps
from abcrl.play.policy import PolicyInput
from abcrl.reports.replays import serialize_replay

VIDEO_TYPES = {".mp4": "video/mp4", ".m4v": "video/mp4", ".webm": "video/webm"}
# (offset, magic bytes) by MIME type
_VIDEO_SIGNATURES = {"video/mp4": (4, b"ftyp"), "video/webm": (0, b"\x1a\x45\xdf\xa3")}
GOALS = {  # by the built-in game's behavior name
    "Banana": "Each player tries to collect yellow bananas and to avoid blue ones.",
    "Duel": "Each player tries to shoot its opponents and to dodge their shots.",
    "Pointing": "Each player tries to click the moving discs with the cursor.",
    "Lava": "Each player tries to reach one beacon after another without stepping in lava.",
    "Platformer": "Each player tries to reach the right-hand end of the level alive.",
}


class ReplayClip(NamedTuple):
    source: str
    episode_poses: EpisodePoses
    game: BuiltInGame

    @property
    def level(self) -> str:
        """A digest of the static scene. Only clips with equal digests are paired."""
        scene = self.episode_poses.scene
        layout = repr([np.array(scene.bounds, np.float32), scene.background]).encode()
        return hashlib.sha256(layout + scene.fixed.astype(np.float32).tobytes()).hexdigest()

    def get_file_size(self) -> int:
        return 0

    def serialize(self, seconds: float) -> dict[str, Any]:
        """Omit the arena's other agents: idle ones would identify a keyboard recording."""
        rate = self.game.human_like.decisions_per_second
        poses = self.episode_poses.poses[: _count_frames(self.game, seconds)]
        poses = np.delete(poses, range(1, self.game.agents_per_area), axis=1)
        return {"replay": serialize_replay(self.episode_poses.scene, poses, rate)}


class VideoClip(NamedTuple):
    source: str
    level: str = ""

    def get_file_size(self) -> int:
        return Path(self.source).stat().st_size

    def serialize(self, seconds: float) -> dict[str, Any]:
        path = Path(self.source)
        mime_type = VIDEO_TYPES[path.suffix.lower()]
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
        offset, signature = _VIDEO_SIGNATURES[mime_type]
        if not content.startswith(signature, offset):
            raise InputError(f"{path}: is not a {path.suffix} video. Export it again.")
        return {"video": f"data:{mime_type};base64,{base64.b64encode(content).decode()}"}


Clip = ReplayClip | VideoClip


def collect_clips(
    players: list[tuple[str, Path]], env: str | None, episodes: int, seconds: float, seed: int
) -> dict[str, list[Clip]]:
    """Return the clips by player name, for `players` given as (name, path).

    Brains play `episodes` episodes of at most `seconds` in `env`, or in the recordings' games.
    """
    clips: dict[str, list[Clip]] = {name: [] for name, _ in players}
    brains: list[tuple[str, Path]] = []
    envs: dict[str, None] = {}  # an ordered set
    for name, path in players:
        if not path.exists():
            raise InputError(f"{path}: does not exist. Give a brain, a recording or a video.")
        files = [file for file in sorted([path, *path.rglob("*")]) if file.name[:1] != "."]
        suffixes = {file.suffix.lower() for file in files}
        if ".onnx" in suffixes:
            brains.append((name, path))
        elif ".demo" in suffixes:
            for recorded_env, recorded in _load_recorded_clips(path, seconds):
                envs[recorded_env] = None
                clips[name].append(recorded)
        elif videos := [file for file in files if file.suffix.lower() in VIDEO_TYPES]:
            clips[name] += [VideoClip(str(file), file.stem.casefold()) for file in videos]
        else:
            raise InputError(f"{path}: holds no .onnx, .demo, {', '.join(VIDEO_TYPES)} file.")

    if any(isinstance(clip, VideoClip) for player_clips in clips.values() for clip in player_clips):
        if brains or envs:
            raise InputError("Videos beside replays would not be blind. Give only one kind.")
        return _match_video_levels(clips)
    if brains and not (env or envs):
        raise InputError("Brains need a built-in game to play. Give --env, as in abcrl:banana.")
    for name, path in brains:
        for game in [env] if env else list(envs):
            clips[name] += _record_brain_clips(path, game, episodes, seconds, seed)
    return clips


def get_default_goal(clips: dict[str, list[Clip]]) -> str:
    """Return the goal of the clips' built-in games; an empty string for videos."""
    replays = [
        clip
        for player_clips in clips.values()
        for clip in player_clips
        if isinstance(clip, ReplayClip)
    ]
    games = sorted({clip.game.behavior for clip in replays} & set(GOALS))
    return " ".join(f"{game}: {GOALS[game]}" if len(games) > 1 else GOALS[game] for game in games)


def _count_frames(game: BuiltInGame, seconds: float) -> int:
    return max(1, round(seconds * game.human_like.decision_rate))


def _load_recorded_clips(path: Path, seconds: float) -> list[tuple[str, ReplayClip]]:
    """Return (env, clip) pairs. Episodes truncated before `seconds` are only a fallback."""
    complete: list[tuple[str, ReplayClip]] = []
    truncated: list[tuple[str, ReplayClip]] = []
    open_cached_game = cache(open_built_in)
    for recording in read_recordings(path):
        metadata, pose_sequences = read_poses(recording)
        game = open_cached_game(metadata.env)
        min_frame_count = _count_frames(game, seconds)
        for number, (episode, episode_poses) in enumerate(
            zip(recording.episodes, pose_sequences, strict=True), 1
        ):
            clip = ReplayClip(f"{recording.path}, episode {number}", episode_poses, game)
            destination = (
                complete
                if episode.done or len(episode_poses.poses) >= min_frame_count
                else truncated
            )
            destination.append((metadata.env, clip))
    return complete or truncated


def _record_brain_clips(
    path: Path, env: str, episodes: int, seconds: float, seed: int
) -> list[ReplayClip]:
    """Record an episode's start in each arena. As in `abcrl play`, only its first agent acts."""
    game = open_built_in(env, areas=episodes, seed=seed)
    [spec] = game.behavior_specs.values()
    brain, *others = find_brains(path)
    if others:
        raise InputError(f"{path}: holds several brains. Give one .onnx file.")
    policy = BrainPolicy(validate_brain(brain), spec, seed=seed)

    def act_with_first_agent(policy_input: PolicyInput) -> ActionTuple:
        actions, is_first_agent = (
            policy(policy_input),
            (policy_input.agent % game.agents_per_area == 0)[:, None],
        )
        return ActionTuple(actions.continuous * is_first_agent, actions.discrete * is_first_agent)

    pose_sequences: list[tuple] = []
    for behaviors in islice(
        iterate_steps(game, lambda *_: (act_with_first_agent, game.human_like)),
        _count_frames(game, seconds),
    ):
        [agents] = behaviors.values()
        pose_sequences = pose_sequences or [(game.get_scene(area), []) for area in range(episodes)]
        active_areas = np.flatnonzero(agents.rounds[:: game.agents_per_area] == 0)
        if not len(active_areas):
            break
        for area in active_areas.tolist():
            pose_sequences[area][1].append(game.get_poses(area))
    return [
        ReplayClip(f"{brain}, episode {number}", EpisodePoses(scene, np.array(poses)), game)
        for number, (scene, poses) in enumerate(pose_sequences, 1)
    ]


def _match_video_levels(clips: dict[str, list[Clip]]) -> dict[str, list[Clip]]:
    """Keep file stems as levels only if every player has the same set of stems."""
    if (
        len({frozenset(clip.level for clip in player_clips) for player_clips in clips.values()})
        == 1
    ):
        return clips
    return {
        name: [VideoClip(clip.source) for clip in player_clips]
        for name, player_clips in clips.items()
    }
