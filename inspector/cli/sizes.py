from collections import deque
from typing import Any

import click
import msgspec

from inspector.analysis.sizes import OVERHEADS, Survey
from inspector.api.records import sizes_record
from inspector.cli.json_output import print_json
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.progress import Progress, warn, with_progress
from inspector.history.database import Database
from inspector.support.errors import InspectorError
from inspector.support.units import count, format_size

_MOST_ROWS = 12
Row = dict[str, Any]


@click.command("sizes", cls=Command)
@db_argument
@click.argument("thread", required=False)
@click.option("--ns", default="", metavar="NS", help="With --path: the subgraph that holds the channel.")
@click.option("--path", metavar="PATH", help="Also list the items or fields of this channel, or of a field inside it.")
@click.option("--nodes", is_flag=True, help="Also list what each node wrote.")
@json_option
def command(db: str, thread: str | None, ns: str, path: str | None, nodes: bool, as_json: bool) -> None:
    """Show where the bytes are, in the whole file or in one thread."""
    if thread is None and path is not None:
        raise InspectorError("--path looks inside one thread. Name it: lgi sizes DB THREAD --path PATH.")
    if ns and path is None:
        raise InspectorError("--ns goes with --path. Without it, each of a thread's subgraphs is listed.")
    with opened(db) as database:
        survey = Survey(database.store, None if thread is None else database.find_thread_id(thread))
        with Progress() as progress:
            progress.follow("measuring", survey.scan())
        extras: dict[str, list[Row]] = {}
        if survey.thread_id is not None:
            extras["namespaces"] = [{"ns": name, "bytes": usage.bytes} for name, usage in survey.namespaces.items()]
        if path is not None:
            extras["parts"] = _parts(database, survey, ns, path)
        if nodes:
            extras["nodes"] = _nodes(database, survey.thread_id)
    if as_json:
        print_json(msgspec.structs.asdict(sizes_record(survey)) | extras)
    else:
        _print_tables(survey, extras, db)
    if survey.changed_meanwhile:
        warn("The database was written to during the scan, so the figures are not all of one moment.")


def _parts(database: Database, survey: Survey, ns: str, typed: str) -> list[Row]:
    from inspector.analysis.parts import scan_parts
    from inspector.analysis.paths import format_path, parse_path
    from inspector.history.lookup import find_namespace
    from inspector.history.namespaces import without_ids
    from inspector.render.shares import describe
    from inspector.support.errors import did_you_mean

    thread, path = database.thread(survey.thread_id or ""), parse_path(typed)
    group = ns if ns in survey.namespaces else without_ids(find_namespace(thread, ns))
    found = deque(scan_parts(thread, group, path, describe), maxlen=1)[0] if path else None
    if found is None or not found.bytes:
        advice = did_you_mean(typed, survey.total.channels) or " Without --path, the channels are listed."
        raise InspectorError(f"No checkpoint of '{thread.id}' stores '{typed}'.{advice}")
    return [
        {
            "path": format_path(part.path),
            "bytes": part.bytes,
            "repeated_bytes": part.repeated_bytes,
            "copies": part.copies,
            "checkpoint_id": part.key.checkpoint_id,
            "preview": part.description,
        }
        for part in sorted(found.parts, key=lambda part: -part.bytes)
    ]


def _nodes(database: Database, thread_id: str | None) -> list[Row]:
    from inspector.analysis.parts import scan_nodes

    if thread_id is None:
        threads = with_progress(database.each_thread(), len(database.store.threads()), "threads")
    else:
        threads = iter([database.thread(thread_id)])
    nodes = deque(scan_nodes(threads), maxlen=1)[0]
    ranked = sorted(nodes.items(), key=lambda item: -item[1].total())
    return [{"node": node, "write_bytes": channels.total()} for node, channels in ranked]


def _print_tables(survey: Survey, extras: dict[str, list[Row]], db: str) -> None:
    from inspector.analysis.drill import Share
    from inspector.cli.text_output import Printer
    from inspector.render.shares import largest_first, percent, share_heading, share_line

    printer, parts = Printer(), survey.breakdown()
    total, repeated = sum(parts.values()), survey.repeated_bytes
    names = {"channel_values": "channel values", "writes": "writes", **OVERHEADS}
    tables = {
        "by kind": [
            Share(
                names[name],
                size,
                repeated if name == "channel_values" else 0,
                ", ".join(survey.tables) if name == "other_tables" else "",
            )
            for name, size in parts.items()
        ],
        "by channel, with its writes": [
            Share(name, c.bytes, c.repeated_bytes) for name, c in survey.total.channels.items()
        ],
        "by thread": [Share(*size) for size in survey.threads if survey.thread_id is None],
        "by graph": [
            Share(row["ns"] or "root graph", row["bytes"])
            for row in extras.get("namespaces", ())
            if len(survey.namespaces) > 1
        ],
        "by part": [
            Share(row["path"], row["bytes"], row["repeated_bytes"], f"×{row['copies']:,}  {row['preview']}")
            for row in extras.get("parts", ())
        ],
        "writes by node": [Share(row["node"], row["write_bytes"]) for row in extras.get("nodes", ())],
    }
    printer.print(
        (survey.thread_id or db, "strong"),
        f"  {format_size(total)} in {count(survey.total.checkpoints, 'checkpoint')}",
        cut=False,
    )
    printer.paragraph(
        f"{format_size(repeated)} ({percent(repeated, total)}) is stored again: the checkpoint before already held it."
    )
    for title, listed in tables.items():
        shares = largest_first(share for share in listed if share.bytes)
        if shares:
            printer.print()
            printer.print(share_heading(printer.width), "  ", (title, "strong"))
        for share in shares[:_MOST_ROWS]:
            printer.print(share_line(share, shares[0].bytes, total, printer.width))
        if rest := shares[_MOST_ROWS:]:
            printer.print(
                (f"{format_size(sum(share.bytes for share in rest)):>7} in {len(rest):,} more; --json lists all", "dim")
            )
