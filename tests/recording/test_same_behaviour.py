"""A program does the same with the recorder as without, and the recording holds what its saver does."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.recording.programs import lgi_run
from tests.replay.environments import project_python

PROGRAM = Path(__file__).with_name("random_graphs.py")
SEEDS = os.environ.get("RECORDER_SEEDS", "0-60")


@pytest.mark.parametrize("release", ["0.6", "current"])
def test_random_graphs(release, tmp_path, lgi):
    python, out = project_python(release), tmp_path / "recording.sqlite"
    plain = subprocess.run([python, PROGRAM, SEEDS], capture_output=True, text=True, check=True)
    recorded = lgi_run("--out", out, python, PROGRAM, SEEDS, tmp_path / "saved.json", cwd=tmp_path)
    *warnings, summary = recorded.stderr.splitlines()
    assert recorded.stdout.splitlines() == plain.stdout.splitlines()
    assert (recorded.returncode, warnings) == (0, plain.stderr.splitlines())
    assert summary.startswith("lgi: Recorded ")
    assert "incomplete" not in summary
    assert "Traceback" in plain.stdout
    assert {thread["status"] for thread in lgi("threads", out, "--json").json} >= {"done", "failed", "interrupted"}

    subprocess.run([python, PROGRAM, SEEDS, tmp_path / "read.json", out], capture_output=True, check=True)
    saved, read = (json.loads((tmp_path / name).read_text()) for name in ("saved.json", "read.json"))
    for seed in filter(saved.get, saved):
        assert read[seed]["states"] == saved[seed]["states"], seed
        # The recording also has the subgraphs that save nothing.
        namespaces = {row[0] for row in saved[seed]["rows"]}
        assert [row for row in read[seed]["rows"] if row[0] in namespaces] == saved[seed]["rows"], seed
