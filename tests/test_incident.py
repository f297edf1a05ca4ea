"""The commands of docs/incident.md run, in order, and print what the page shows."""

import csv
import re
import shlex
from pathlib import Path

from sample_graphs.shop import write_shop
from tests.releases import needs_current

PAGE = (Path(__file__).parent.parent / "docs/incident.md").read_text()
# Dates, durations, sizes, prices and bars.
VARYING = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d|<?[\d.]+ ?(ms|s|kB)\b|\$[\d.]+|[█-▏]+")


def steady(text):
    return "".join(VARYING.sub("~", text).split())


@needs_current
def test_the_walk_through(lgi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = "".join(re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL))
    (first, _), *steps = (part.split("\n", 1) for part in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:])
    assert first == "python -m sample_graphs.shop shop.sqlite"
    write_shop("shop.sqlite")
    for command, shown in steps:
        result = lgi(*shlex.split(command, comments=True)[1:])
        assert result.status == ("# exits 1" in command), result.err
        start, is_cut, _ = shown.partition("...\n")
        assert steady(result.out)[: len(steady(start)) if is_cut else None] == steady(start), command
    with open("owed.csv") as owed:
        assert sorted(row["user_id"] for row in csv.DictReader(owed))[-3:] == ["4713", "4715", "4717"]
