"""The results screens that the main screen can ask for. Their code is imported only then."""

from collections.abc import Iterable, Iterator

from inspector.analysis.diff.divergence import other_branch, pairings
from inspector.analysis.provenance.blame import blame
from inspector.analysis.provenance.search import Query, search
from inspector.analysis.provenance.stats import node_stats
from inspector.analysis.provenance.tracking import Tracker
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.render.entries import Entry
from inspector.render.trails import branch_names, hit_entry, pairing_entries, revision_entry, stats_entries
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path, format_path
from inspector.tui.screens.results import ResultsScreen


def blame_screen(database: Database, thread: Thread, key: Key, path: Path) -> ResultsScreen:
    def produce(width: int) -> Iterator[Entry | None]:
        tracker = Tracker.latest(thread, key, path)
        return (
            revision_entry(revision, width) if revision else None
            for revision in blame(thread, thread.branch_end(key), tracker)
        )

    return ResultsScreen(f"Blame · {format_path(path)} · {thread.id}", database, produce, "step", "No step changed it.")


def search_screen(database: Database, thread: Thread | None, text: str, is_regex: bool) -> ResultsScreen:
    def produce(width: int) -> Iterator[Entry | None]:
        hits = search(database.each_thread() if thread is None else [thread], Query(text, is_regex))
        return (hit_entry(hit, number, thread is None, width) if hit else None for number, hit in enumerate(hits))

    wider = "" if thread is None else " In the prompt, Tab widens a search to every thread."
    title = f"Search · {text} · {'all threads' if thread is None else thread.id}"
    return ResultsScreen(title, database, produce, "value", f"No value that can be read holds that text.{wider}")


def comparison_screen(database: Database, thread: Thread, key: Key, marked: tuple[Thread, Key] | None) -> ResultsScreen:
    def produce(width: int) -> Iterable[Entry]:
        right = thread.branch_end(key)
        try:
            left = (marked[0], marked[0].branch_end(marked[1])) if marked else (thread, other_branch(thread, right))
        except InspectorError:
            raise InspectorError(
                "This thread has one branch. Mark a step of another thread with m, come back and press c."
            ) from None
        return pairing_entries(list(pairings(left, (thread, right))), branch_names(left[1], right), width)

    return ResultsScreen(f"Compare · {thread.id}", database, produce)


def stats_screen(database: Database, thread: Thread) -> ResultsScreen:
    return ResultsScreen(
        f"Time and tokens · {thread.id}", database, lambda width: stats_entries(node_stats(thread), width)
    )
