import pytest

from abcrl.errors import InputError
from abcrl.games.builds import find_executable, launch_build

FILES = [
    "v.app2/[a].exe.d/Game.x86_64",
    "v.app2/[a].exe.d/Game.exe",
    "v.app2/[a].exe.d/UnityCrashHandler64.exe",
    "v.app2/[a].exe.d/Game.app/Contents/MacOS/My Game",
    "play-1.2",
]
BUILD_DIRECTORY = "v.app2/[a].exe.d"


@pytest.fixture(autouse=True)
def build_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in FILES:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()


@pytest.mark.parametrize(("platform", "index"), [("linux", 0), ("win32", 1), ("darwin", 3)])
@pytest.mark.parametrize("suffix", ["/Game", "/Game.exe", "/Game.app/", "/Game.x86_64 ", ""])
def test_find_executable_selects_native_build(tmp_path, platform, index, suffix):
    assert find_executable(BUILD_DIRECTORY + suffix, platform) == tmp_path / FILES[index]


def test_find_executable_accepts_script(tmp_path):
    assert find_executable("play-1.2", "darwin") == tmp_path / "play-1.2"


@pytest.mark.parametrize("env", ["banana", "", "/"])
def test_find_executable_rejects_missing_build(env):
    with pytest.raises(InputError, match="no Unity build"):
        find_executable(env, "linux")


def test_launch_build_rejects_non_executable():
    with pytest.raises(InputError, match="chmod"):
        launch_build(find_executable("play-1.2"), [])
