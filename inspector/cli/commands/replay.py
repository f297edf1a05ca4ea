from collections.abc import Mapping
from contextlib import closing

import click

from inspector.cli.graph_options import config_options, graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, log, warn


@click.command("replay", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", required=False)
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
@click.option("--offline", is_flag=True, help="Answer models and tools from the past. Stop at a request that differs.")
@click.option("--loose", is_flag=True, help="Offline, reuse the replies in order even if the requests differ.")
@click.option("--live", metavar="NAME", multiple=True, help="Offline, let this tool, or `model`, really run.")
@click.option("--stub", "stubs", metavar="NAME=JSON", multiple=True, help="Offline, answer for this tool, or `model`.")
@click.option("--same-answers", is_flag=True, help="Offline, give each interrupt the answer that it had.")
@click.option("--input", "given", metavar="JSON", help="Send the graph a new input. Plain text is a user's message.")
@click.option("--reroute", is_flag=True, help="Run the conditional edges that led to the step again, after the edits.")
@click.option("--sync", "is_sync", is_flag=True, help="Use invoke, whatever was recorded or the code suggests.")
@click.option("--async", "is_async", is_flag=True, help="Use ainvoke, likewise.")
@click.option("--pdb", "post_mortem", is_flag=True, help="Open pdb where a node raised.")
@click.option("--steps", type=click.IntRange(min=1), metavar="N", help="Stop after N supersteps.")
@click.option("--until", metavar="NODE", help="Stop before this node.")
@click.option("--until-change", metavar="PATH", help="Stop after the step that changes this field.")
@config_options
@click.option("--out", metavar="NEW", help="The file to run in. By default, a kept file whose path is printed.")
@click.option("--force", is_flag=True, help="Replace NEW if it exists.")
@click.option("--dry-run", is_flag=True, help="Check and preview the edits, and run no node.")
@json_option
def command(
    db: str, thread: str, step: str | None, graph: str | None, python: str | None, ns: str, sets: tuple[str, ...],
    updates: tuple[str, ...], answers: tuple[str, ...], to: str | None, steps: int | None, until: str | None,
    until_change: str | None, context: str | None, config: str | None, out: str | None, force: bool, dry_run: bool,
    as_json: bool, given: str | None, reroute: bool, is_sync: bool, is_async: bool, offline: bool, loose: bool,
    live: tuple[str, ...], stubs: tuple[str, ...], same_answers: bool, post_mortem: bool,
) -> None:  # fmt: skip
    """Run on from a step, in a new file, with edits, an answer or a new input. Calls are live, unless --offline.

    With no STEP, it goes on from the latest. If that leaves --offline nothing to do, it runs the last turn again.
    """
    from inspector.api.next_steps import keeping
    from inspector.api.replay import OfflineRequest, PreparedReplay, ReplayRequest, starting_step
    from inspector.cli.asking import asking
    from inspector.cli.output.next_steps import offer
    from inspector.cli.output.replay import print_edits, print_new_steps, print_route, report_dry_run, report_ending
    from inspector.render.safe import safe
    from inspector.support.terminal import Terminal, has_terminal

    request = ReplayRequest(graph, python, sets, updates, answers, to, steps, until, until_change, context, config)
    if is_sync and is_async:
        raise click.UsageError("Give --sync or --async, and not both.")
    request = request._replace(input=given, reroute=reroute, is_async=is_async if is_sync or is_async else None)
    request = request._replace(offline=OfflineRequest(offline, loose, live, stubs, same_answers))
    with opened(db) as source, Terminal(safe, owns_stdout=post_mortem and not as_json) as terminal:
        start = starting_step(source.thread(thread), step, ns, request)

        def prepare(withheld: Mapping[str, str]) -> PreparedReplay:
            with Progress() as progress:
                return PreparedReplay(start, request._replace(withheld=withheld), log, out, None, force, progress.count)

        with closing(asking(prepare)) as replay:
            plan = replay.plan()
            if not as_json:
                replay.preview(print_edits)
                print_route(replay)
            warn(*replay.warnings)
            if replay.live_notice:
                warn(replay.live_notice + " With --offline, their results are reused." * (not offline))
            if dry_run:
                print_json(plan) if as_json else report_dry_run(replay)
                return
            replay.debug_at(terminal, has_terminal(), post_mortem)
            replay.keep()
            warn(f"Running in {replay.out}")
            with replay.finish() as finished:
                result = finished.record(plan)
                print_json(result) if as_json else print_new_steps(finished)
        report_ending(replay, result, finished)
        if offline and not (request.changes_the_run or loose or result.mismatch or as_json):
            offer(lambda: [keeping(source, start, graph)])
    if result.mismatch:
        raise click.exceptions.Exit(1)
