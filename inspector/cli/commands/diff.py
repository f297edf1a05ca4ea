import click

from inspector.api.diff import diff
from inspector.api.views import LATEST
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn


@click.command("diff", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("first", default=LATEST, metavar="[STEP")
@click.argument("second", required=False, metavar="[STEP]]")
@ns_option
@json_option
def command(db: str, thread: str, first: str, second: str | None, ns: str, as_json: bool) -> None:
    """Show what a step changed, or what changed from one step to another."""
    with opened(db) as source:
        changes = (
            diff(source.step(thread, first, ns)) if second is None else diff(source.step(thread, second, ns), first)
        )
        if as_json:
            print_json(changes.record())
            if changes.parent_is_missing:
                warn("The parent checkpoint is not in the database, so the whole state is listed as added.")
        else:
            from inspector.cli.output.steps import print_diff

            print_diff(changes)
