from collections.abc import Mapping
from contextlib import closing

import click

from inspector.api.views import LATEST
from inspector.cli.graph_options import config_options, graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, log, warn


@click.command("debug", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@click.option("--node", metavar="NODE", help="A node at any depth, one Send of it as NODE[2], a @task, or a tool.")
@click.option("--listen", metavar="PORT", help="Wait for an editor on this port of 127.0.0.1, in place of pdb.")
@click.option("--pdb", "post_mortem", is_flag=True, help="Also open a post-mortem if a node raises.")
@graph_options
@ns_option
@click.option("--live", metavar="NAME", multiple=True, help="Let this tool, or `model`, really run.")
@click.option("--stub", "stubs", metavar="NAME=JSON", multiple=True, help="Answer for this tool, or `model`.")
@click.option("--loose", is_flag=True, help="Reuse the replies in order even if the requests differ.")
@click.option("--set", "sets", metavar="PATH=JSON", multiple=True, help="Change the state that the node starts from.")
@click.option("--resume", "answers", metavar="JSON", multiple=True, help="Answer an interrupt, in place of the past.")
@click.option("--sync", "is_sync", is_flag=True, help="Use invoke, whatever was recorded or the code suggests.")
@click.option("--async", "is_async", is_flag=True, help="Use ainvoke, likewise.")
@config_options
@click.option("--out", metavar="NEW", help="Keep the run in this file.")
@click.option("--force", is_flag=True, help="Replace NEW if it exists.")
@json_option
def command(
    db: str, thread: str, step: str, node: str | None, listen: str | None, post_mortem: bool, graph: str | None,
    python: str | None, ns: str, live: tuple[str, ...], stubs: tuple[str, ...], loose: bool, sets: tuple[str, ...],
    answers: tuple[str, ...], is_sync: bool, is_async: bool, context: str | None, config: str | None, out: str | None,
    force: bool, as_json: bool,
) -> None:  # fmt: skip
    """Open pdb on a node's first line, with the input that it had. Calls are offline, unless made live.

    It is the node that ran in STEP, or that failed there. With no STEP, it is the one that the thread stopped in, or
    else the last that ran. pdb's commands may be piped in.
    """
    from inspector.api.debug import PreparedDebug, node_at, parse_port
    from inspector.api.replay import OfflineRequest, ReplayRequest
    from inspector.cli.asking import asking
    from inspector.cli.output.replay import print_new_steps, report_ending
    from inspector.render.debugging import KEYS, introduction
    from inspector.render.safe import safe
    from inspector.support.terminal import Terminal, has_terminal

    if is_sync and is_async:
        raise click.UsageError("Give --sync or --async, and not both.")
    port = None if listen is None else parse_port(listen)
    request = ReplayRequest(graph, python, sets, answers=answers, context=context, config=config)
    request = request._replace(is_async=is_async if is_sync or is_async else None)
    request = request._replace(offline=OfflineRequest(True, loose, live, stubs))
    with opened(db) as source, Terminal(safe, owns_stdout=not as_json) as terminal:
        chosen = node_at(source.thread(thread), step, ns, node)

        def prepare(withheld: Mapping[str, str]) -> PreparedDebug:
            with Progress() as progress:
                typed = request._replace(withheld=withheld)
                return PreparedDebug(chosen, typed, log, terminal, out, force, post_mortem, port, progress.count)

        with closing(asking(prepare)) as debug:
            plan = debug.plan()
            warn(*debug.warnings, *filter(None, [debug.live_notice]))
            warn(*introduction(debug, "To stop in another, add --node."))
            if debug.port is not None:
                warn(f"Waiting for an editor to attach to 127.0.0.1:{debug.port}. Ctrl+C ends the run.")
            elif has_terminal():
                warn(KEYS)
            debug.keep()
            with debug.finish() as finished:
                result = debug.record(finished, plan)
                if as_json:
                    print_json(result)
                elif not finished.outcome.has_quit:
                    print_new_steps(finished)
    report_ending(debug, result, finished, debug.is_kept)
    if result.mismatch:
        raise click.exceptions.Exit(1)
