"""A fake worker process. The job's variant name selects its failure mode."""

import json
import os
import sys
from pathlib import Path

directory = Path(sys.argv[1])
job = json.loads((directory / "job.json").read_text())
with (directory / "starts").open("a") as starts:
    starts.write("x")
is_first_attempt = (directory / "starts").read_text() == "x"

if job["variant"] == "broken":
    sys.exit("the game is missing")
if job["variant"] == "always_killed" or (job["variant"] == "killed_once" and is_first_attempt):
    os.kill(os.getpid(), 9)  # SIGKILL, or on Windows the exit status
if job["variant"] == "slow" and is_first_attempt:
    sys.stdin.read()
    sys.exit("saved")
behavior_result = {"figures": {"score": job["seed"]}, "rate_unit": "a minute"}
result = {"format": 1, "evaluation": job["evaluation"], "behaviors": {"Bot": behavior_result}}
(directory / "result.json").write_text(json.dumps(result))
