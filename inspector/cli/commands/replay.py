from functools import partial

import click

from inspector.analysis.diff.comparison import Comparison
from inspector.api.records import Diff, diff_record
from inspector.cli.graph_options import graph_options, log
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn
from inspector.history.lookup import LATEST, locate
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import parse_path


@click.command("replay", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@graph_options
@ns_option
@click.option(
    "--set", "sets", metavar="PATH=JSON", multiple=True, help="This is the value afterwards, whatever the reducer."
)
@click.option(
    "--update", "updates", metavar="CHANNEL=JSON", multiple=True, help="Send this through the channel's reducer."
)
@click.option(
    "--resume",
    "answers",
    metavar="JSON",
    multiple=True,
    help="Answer an interrupt, or approve or reject. Repeat it for the next one.",
)
@click.option("--to", metavar="NODE", help="The node that the answers are for, if several are waiting.")
@click.option("--steps", type=click.IntRange(min=1), metavar="N", help="Stop after N supersteps.")
@click.option("--until", metavar="NODE", help="Stop before this node.")
@click.option("--until-change", metavar="PATH", help="Stop after the step that changes this field.")
@click.option("--context", metavar="JSON", help="The runtime context, which checkpoints do not store.")
@click.option("--config", metavar="JSON", help="The run's config, or just its configurable values.")
@click.option("--out", metavar="NEW", help="The file to run in. By default, a kept file whose path is printed.")
@click.option("--force", is_flag=True, help="Replace NEW if it exists.")
@click.option("--dry-run", is_flag=True, help="Check and preview the edits, and run no node.")
@json_option
def command(
    db: str, thread: str, step: str, graph: str | None, python: str | None, ns: str, sets: tuple[str, ...],
    updates: tuple[str, ...], answers: tuple[str, ...], to: str | None, steps: int | None, until: str | None,
    until_change: str | None, context: str | None, config: str | None, out: str | None, force: bool, dry_run: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Run on from a step, in a new file, with edits or an answer. Nodes really run."""
    from inspector.cli.output.replay import print_new_steps, report_ending
    from inspector.replay.request import Request, parse_config, parse_edit, parse_json
    from inspector.replay.run import Replay
    from inspector.replay.target import find_target

    with opened(db) as database:
        found, key = locate(database, thread, ns, step)
        state = found.channels(key)
        request = Request(
            (*(parse_edit(text, state) for text in sets), *(parse_edit(text, state, True) for text in updates)),
            tuple(parse_json(text, "The answer", text_is_fine=True) for text in answers),
            to,
            steps,
            until,
            None if until_change is None else parse_path(until_change),
            None if context is None else parse_json(context, "The context"),
            parse_config(config),
        )
        replay = Replay(database, found, key, find_target(graph, python, db), request, out)
        with Progress() as progress:
            replay.prepare(log, force, progress.count)
    try:
        edited: Diff | None = replay.preview(partial(_preview, as_json=as_json)) if request.edits else None
        for warning in replay.warnings:
            warn(warning)
        report = {
            "out": None,
            "thread_id": found.id,
            "edits": edited.changes if edited else [],
            "due": replay.due,
            "warnings": replay.warnings,
        }
        if dry_run:
            if as_json:
                print_json(report)
            else:
                answering = f"{replay.answering}. " if replay.answering else ""
                warn(f"{answering}Would run {', '.join(replay.due) or 'nothing'}. Nothing was written.")
            return
        replay.keep()
        warn(f"Running in {replay.out}")
        outcome = replay.run()
    finally:
        replay.abandon()
    with opened(replay.out) as database:
        result = database.thread(found.id)
        head = result.snapshot(result.head())
        status = head.status
        if as_json:
            ids = {"from_checkpoint_id": key.checkpoint_id, "checkpoint_id": head.outline.key.checkpoint_id}
            print_json({**report, "out": replay.out, "status": status, **ids, "error": outcome.error})
        else:
            print_new_steps(result, replay)
    report_ending(replay, outcome, status)


def _preview(thread: Thread, old: Key, new: Key, as_json: bool) -> Diff:
    comparison = Comparison(thread, new, (thread, old))
    if not as_json:
        from inspector.cli.output.text import Printer
        from inspector.render.changes import change_entries

        printer = Printer()
        printer.entries(change_entries(comparison, printer.entry_width))
        printer.print()
    return diff_record(comparison)
