from collections import Counter, deque
from typing import Any

import click
import msgspec

from inspector.analysis.size.scan import OVERHEADS, SizeScan
from inspector.api.records import sizes_record
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn, with_progress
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
        scan = SizeScan(database.store, None if thread is None else database.find_thread_id(thread))
        with Progress() as progress:
            progress.follow("measuring", scan.scan())
        extras: dict[str, list[Row]] = {}
        if scan.thread_id is not None:
            extras["namespaces"] = [{"ns": name, "bytes": usage.bytes} for name, usage in scan.namespaces.items()]
        scope = ""
        if path is not None:
            extras["parts"], scope = _parts(database, scan, ns, path)
        if nodes:
            extras["nodes"] = _nodes(database, scan.thread_id)
    if as_json:
        print_json(msgspec.structs.asdict(sizes_record(scan)) | extras)
    else:
        _print_tables(scan, extras, database.store.name, scope)
    if scan.changed_meanwhile:
        warn("The database was written to during the scan, so the figures are not all of one moment.")


def _parts(database: Database, scan: SizeScan, ns: str, typed: str) -> tuple[list[Row], str]:
    """Rows that add up to the value in one graph, and a sentence that says so."""
    from inspector.analysis.size.parts import Part, keys_in, scan_parts, stored_at, written_parts
    from inspector.history.lookup import find_group
    from inspector.render.sizes import describe
    from inspector.support.errors import did_you_mean
    from inspector.support.paths import format_path, parse_path

    thread, path = database.thread(scan.thread_id or ""), parse_path(typed)
    group = ns if ns in scan.namespaces else find_group(thread, ns)
    graph = f"the subgraph '{group}'" if group else "the root graph"
    channels = scan.namespaces[group].channels if group in scan.namespaces else {}
    channel = channels.get(str(path[0])) if path else None
    if channel is None:
        holder = next((name for name, usage in scan.namespaces.items() if path and path[0] in usage.channels), None)
        if holder is None:
            advice = did_you_mean(typed, scan.total.channels) or " Without --path, the channels are listed."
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
    return rows, scope + (" --ns names another graph." if len(scan.namespaces) > 1 else "")


def _nodes(database: Database, thread_id: str | None) -> list[Row]:
    from inspector.analysis.size.parts import scan_nodes

    if thread_id is None:
        rows = database.threads()
        threads = with_progress(database.each_thread(rows), len(rows), "threads")
    else:
        threads = iter([database.thread(thread_id)])
    nodes = deque(scan_nodes(threads), maxlen=1)[0]
    ranked = sorted(nodes.items(), key=lambda item: -item[1].total())
    return [{"node": node, "write_bytes": channels.total()} for node, channels in ranked]


def _print_tables(scan: SizeScan, extras: dict[str, list[Row]], db: str, scope: str) -> None:
    from inspector.analysis.size.parts import part_detail
    from inspector.analysis.size.tree import CHANNEL_NOTES, SizeNode
    from inspector.cli.output.text import Printer
    from inspector.render.sizes import are_compressed, largest_first, percent, share_heading, share_line

    printer, parts = Printer(), scan.breakdown()
    total, repeated = sum(parts.values()), scan.repeated_bytes
    names = {"channel_values": "channel values", "writes": "writes", **OVERHEADS}
    paths = Counter(row["path"] for row in extras.get("parts", ()))
    tables = {
        "by kind": [
            SizeNode(
                names[name],
                size,
                repeated if name == "channel_values" else 0,
                ", ".join(scan.tables) if name == "other_tables" else "",
            )
            for name, size in parts.items()
        ],
        "by channel, with its writes": [
            SizeNode.of(name, c, detail=CHANNEL_NOTES.get(name, "")) for name, c in scan.total.channels.items()
        ],
        "by thread": [SizeNode.of(size.thread_id, size) for size in scan.threads if scan.thread_id is None],
        "by graph": [
            SizeNode(row["ns"] or "root graph", row["bytes"])
            for row in extras.get("namespaces", ())
            if len(scan.namespaces) > 1
        ],
        "by part": [
            SizeNode(
                row["path"],
                row["bytes"],
                row["repeated_bytes"],
                part_detail(row["copies"], row["step"], row["preview"], paths[row["path"]] > 1),
            )
            for row in extras.get("parts", ())
            if row["kind"] not in _REST
        ],
        "writes by node": [SizeNode(row["node"], row["write_bytes"]) for row in extras.get("nodes", ())],
    }
    saved = scan.total.compressed_away
    printer.print(
        (scan.thread_id or db, "strong"),
        f"  {format_size(total - saved)}{' on disk' * bool(saved)} in {count(scan.total.checkpoints, 'checkpoint')}",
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
            SizeNode(row["preview"], row["bytes"], is_overhead=True)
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
