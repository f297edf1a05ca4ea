import os
import sys
import tempfile

import click

from inspector.cli.commands.open import show
from inspector.cli.options import Command, json_option
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn

_NEXT = (
    "Keep a run as an offline test: lgi demo --out demo.sqlite && lgi test demo.sqlite support-chat --out test_chat.py",
    "Record a program of your own: lgi run app.py",
)


@click.command("demo", cls=Command)
@click.option("--out", metavar="DB", help="Write the samples' recording to this new file, and exit.")
@json_option
def command(out: str | None, as_json: bool) -> None:
    """Record the sample graphs, then open the recording. Needs no key or network."""
    if out is None:
        with tempfile.TemporaryDirectory(prefix="lgi-demo-") as folder:
            path = os.path.join(folder, "demo.sqlite")
            _write(path)
            from sample_graphs.demo import GRAPHS, Tour

            show(path, as_json=as_json, graphs_by_thread=GRAPHS, guide=Tour().hint, folder=folder)
        if sys.stdout.isatty() and not as_json:
            warn(*_NEXT)
        return
    _write(out)
    if as_json:
        print_json({"out": out})
    else:
        warn(f"Wrote {out}. Open it with: lgi {out}")


def _write(path: str) -> None:
    if sys.stderr.isatty():
        warn("Running the sample graphs…")
    from sample_graphs.demo import record_demo

    record_demo(path)
