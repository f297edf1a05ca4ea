from collections import Counter, deque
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
# The kinds of row that follow the parts.
_REST = {"writes": "write rows", "framing": "keys and headers"}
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
        scope = ""
        if path is not None:
            extras["parts"], scope = _parts(database, survey, ns, path)
        if nodes:
            extras["nodes"] = _nodes(database, survey.thread_id)
    if as_json:
        print_json(msgspec.structs.asdict(sizes_record(survey)) | extras)
    else:
        _print_tables(survey, extras, database.store.name, scope)
    if survey.changed_meanwhile:
        warn("The database was written to during the scan, so the figures are not all of one moment.")


def _parts(database: Database, survey: Survey, ns: str, typed: str) -> tuple[list[Row], str]:
    """Rows that add up to the value in one graph, and a sentence that says so."""
    from inspector.analysis.parts import Part, keys_in, scan_parts, stored_at, written_parts
    from inspector.analysis.paths import format_path, parse_path
    from inspector.history.lookup import find_group
    from inspector.render.shares import describe
    from inspector.support.errors import did_you_mean

    thread, path = database.thread(survey.thread_id or ""), parse_path(typed)
    group = ns if ns in survey.namespaces else find_group(thread, ns)
    graph = f"the subgraph '{group}'" if group else "the root graph"
    channels = survey.namespaces[group].channels if group in survey.namespaces else {}
    channel = channels.get(str(path[0])) if path else None
    if channel is None:
        holder = next((name for name, usage in survey.namespaces.items() if path and path[0] in usage.channels), None)
        if holder is None:
            advice = did_you_mean(typed, survey.total.channels) or " Without --path, the channels are listed."
        else:
            advice = f" Use --ns '{holder}'." if holder else " Leave out --ns."
        raise InspectorError(f"In '{thread.id}', {graph} does not store '{typed}'.{advice}")
    found = deque(scan_parts(thread, group, path, describe), maxlen=1)[0]
    in_writes = not found.bytes
    if in_writes:
        found = written_parts(thread, group, path, describe)
        if not found.bytes:
            raise InspectorError(f"In '{thread.id}', {graph} does not store '{typed}'. Try --path {path[0]}.")
    parts = sorted(found.parts, key=lambda part: -part.bytes)
    if not parts and found.key:  # a text or the like is its own only part
        holders = (key for key in keys_in(thread, group) if path[0] not in thread.link(key).shared)
        copies = sum(stored_at(thread, key, path) is not None for key in holders)
        repeated = channel.repeated_bytes if len(path) == 1 else 0
        parts = [Part(path, found.key, 0, False, found.description, found.bytes, repeated, copies)]
    rows: list[Row] = [
        {
            "kind": "written" if in_writes else "stored",
            "path": format_path(part.path),
            "bytes": part.bytes,
            "repeated_bytes": part.repeated_bytes,
            "copies": part.copies,
            "checkpoint_id": part.key.checkpoint_id,
            "step": part.step,
            "preview": part.description,
        }
        for part in parts
    ]
    rest = {
        "writes": channel.write_bytes if len(path) == 1 and not in_writes else 0,
        "framing": found.bytes - sum(part.bytes for part in parts),
    }
    blank = {"repeated_bytes": 0, "copies": 0, "checkpoint_id": None, "step": None}
    rows += [
        {"kind": kind, "path": format_path(path), "bytes": size, **blank, "preview": _REST[kind]}
        for kind, size in rest.items()
        if size
    ]
    scope = f"These add up to {format_size(sum(row['bytes'] for row in rows))}, and cover {graph} only."
    if in_writes:
        scope += " No checkpoint stores the value, so the parts are those of its write rows."
    return rows, scope + (" --ns names another graph." if len(survey.namespaces) > 1 else "")


def _nodes(database: Database, thread_id: str | None) -> list[Row]:
    from inspector.analysis.parts import scan_nodes

    if thread_id is None:
        rows = database.threads()
        threads = with_progress(database.each_thread(rows), len(rows), "threads")
    else:
        threads = iter([database.thread(thread_id)])
    nodes = deque(scan_nodes(threads), maxlen=1)[0]
    ranked = sorted(nodes.items(), key=lambda item: -item[1].total())
    return [{"node": node, "write_bytes": channels.total()} for node, channels in ranked]


def _print_tables(survey: Survey, extras: dict[str, list[Row]], db: str, scope: str) -> None:
    from inspector.analysis.drill import CHANNEL_NOTES, Share
    from inspector.analysis.parts import part_detail
    from inspector.cli.text_output import Printer
    from inspector.render.shares import are_compressed, largest_first, percent, share_heading, share_line

    printer, parts = Printer(), survey.breakdown()
    total, repeated = sum(parts.values()), survey.repeated_bytes
    names = {"channel_values": "channel values", "writes": "writes", **OVERHEADS}
    paths = Counter(row["path"] for row in extras.get("parts", ()))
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
            Share.of(name, c, detail=CHANNEL_NOTES.get(name, "")) for name, c in survey.total.channels.items()
        ],
        "by thread": [Share.of(size.thread_id, size) for size in survey.threads if survey.thread_id is None],
        "by graph": [
            Share(row["ns"] or "root graph", row["bytes"])
            for row in extras.get("namespaces", ())
            if len(survey.namespaces) > 1
        ],
        "by part": [
            Share(
                row["path"],
                row["bytes"],
                row["repeated_bytes"],
                part_detail(row["copies"], row["step"], row["preview"], paths[row["path"]] > 1),
            )
            for row in extras.get("parts", ())
            if row["kind"] not in _REST
        ],
        "writes by node": [Share(row["node"], row["write_bytes"]) for row in extras.get("nodes", ())],
    }
    saved = survey.total.compressed_away
    printer.print(
        (survey.thread_id or db, "strong"),
        f"  {format_size(total - saved)}{' on disk' * bool(saved)} in {count(survey.total.checkpoints, 'checkpoint')}",
        cut=False,
    )
    if saved:
        printer.paragraph(
            f"Before compression it is {format_size(total)}, as in the sizes below. On disk, a channel of bare texts "
            "or numbers is given its share of the rows that hold it."
        )
    printer.paragraph(
        f"{format_size(repeated)} ({percent(repeated, total)}) is stored again: an earlier checkpoint already held it."
    )
    for title, listed in tables.items():
        shares = largest_first(share for share in listed if share.bytes)
        after = [
            Share(row["preview"], row["bytes"], is_overhead=True)
            for row in extras.get("parts", ())
            if title == "by part" and row["kind"] in _REST
        ]
        largest = max((share.bytes for share in shares + after), default=0)
        on_disk = are_compressed(shares)
        if largest:
            printer.print()
            printer.print(share_heading(printer.width, on_disk), "  ", (title, "strong"))
        for share in shares[:_MOST_ROWS]:
            printer.print(share_line(share, largest, total, printer.width, on_disk))
        if rest := shares[_MOST_ROWS:]:
            printer.print(
                (f"{format_size(sum(share.bytes for share in rest)):>7} in {len(rest):,} more; --json lists all", "dim")
            )
        for share in after:
            printer.print(share_line(share, largest, total, printer.width))
        if title == "by part" and scope:
            printer.paragraph(scope)
