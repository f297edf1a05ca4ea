"""From any step, an offline run ends as the turn did, and calls nothing. `OFFLINE_SEEDS=0-100` tries more."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.recording.programs import lgi_run, stored_bytes
from tests.replay.environments import project_python
from tests.replay.offline.every_step import replay_every_step

PROGRAM = Path(__file__).with_name("random_programs.py")
FIRST, LAST = map(int, os.environ.get("OFFLINE_SEEDS", "0-4").split("-"))


@pytest.mark.parametrize("is_plain", [False, True], ids=["recording", "plain"])
@pytest.mark.parametrize("release", [None, "0.6"])
def test_a_run_from_every_step_ends_in_the_stored_state(release, is_plain, db, trace):
    python = str(project_python(release) if release else sys.executable)
    seeds = list(map(str, range(FIRST, (FIRST + LAST) // 2 if release else LAST)))
    if is_plain:
        subprocess.run([python, PROGRAM, ",".join(seeds), db], check=True)
    else:
        assert lgi_run("--out", db, python, PROGRAM, ",".join(seeds)).returncode == 0
    called, stored = trace(), stored_bytes(db)
    results = [replay_every_step(db, seed, f"{PROGRAM}:graph", python) for seed in seeds]
    assert sum(reused for reused, _ in results) > len(called)
    assert not any(warnings for _, warnings in results)
    assert trace() == called
    assert stored_bytes(db) == stored
