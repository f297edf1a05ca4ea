#!/usr/bin/env bash
# Runs the tests on another Python, or on the lowest versions that pyproject.toml allows, in a venv of their own.
#   scripts/test_versions.sh python3.13
#   scripts/test_versions.sh lowest
set -euo pipefail
cd "$(dirname "$0")/.."
make .venv/projects/installed
venv=.venv/versions/$(basename "$1")

if [ "$1" = lowest ]; then
    .venv/bin/python -m venv --clear "$venv"
    .venv/bin/python - >"$venv/lowest.txt" <<'PYTHON'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
del extras["dev"], extras["mcp"], extras["prices"]  # the last two need a later pydantic than the lowest
for requirement in sum(extras.values(), project["dependencies"]):
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
PYTHON
    # With the neighbours of their own time: the newest break the old saver, or make it warn.
    "$venv/bin/pip" install -q -c "$venv/lowest.txt" -e '.[aes,editor,mongodb,postgres,server,sql]' \
        'aiosqlite<0.22' 'langchain-core==0.3.75' 'langgraph-checkpoint-postgres<3' \
        hypothesis numpy 'pytest<9' pytest-asyncio pytest-xdist
    # The snapshots are of one version of Textual. Tests of what a later LangGraph added skip themselves.
    "$venv/bin/python" -m pytest -q -n 2 --ignore tests/tui/test_snapshots.py
else
    "$1" -m venv --clear "$venv"
    "$venv/bin/pip" install -q -c constraints.txt -e '.[dev]'
    "$venv/bin/python" -m pytest -q -n 2
fi
