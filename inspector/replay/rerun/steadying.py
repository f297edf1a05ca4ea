"""Telling a change in the code from a value that differs in every run, such as a duration or a random number."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.codec.plain import to_plain
from inspector.replay.rerun.divergence import Divergence
from inspector.replay.rerun.running import Rerunner
from inspector.replay.rerun.stretches import Stretch
from inspector.support.paths import Path

_MOST_ROUNDS = 8


class Steadied(NamedTuple):
    divergence: Divergence | None
    # Those that were ignored, and those that two runs of the same code did not agree on.
    ignored: list[Path]
    cautions: list[str]
    is_recorded: bool


def steady_divergence(rerunner: Rerunner, stretch: Stretch, ignored: Sequence[Path]) -> Steadied:
    """A stretch whose state differs is run again, to see whether it even agrees with itself. No live call is."""
    paths, last = list(ignored), None
    options = rerunner.code.request.offline
    for _ in range(1 if options and options.live else _MOST_ROUNDS):
        with rerunner.run(stretch) as run:
            found = rerunner.divergence(run, paths)
            if found and last and (unsteady := _unsteady(last, found)):
                paths += unsteady
                found, last = rerunner.divergence(run, paths), None
            if last or not (found and found.kind in ("changed-state", "changed-question") and found.changes):
                break
            last = found
    return Steadied(found, paths, run.cautions, run.past.is_recorded)


def _unsteady(one: Divergence, other: Divergence) -> list[Path]:
    if one.key != other.key:
        return []
    first, second = ({c.path: c.after and to_plain(c.after) for c in each.changes} for each in (one, other))
    return [path for path in {**first, **second} if first.get(path, ...) != second.get(path, ...)]
