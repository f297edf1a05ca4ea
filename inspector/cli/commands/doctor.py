import click

from inspector.api.checks import doctor
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.findings import report_findings
from inspector.cli.output.progress import Progress


@click.command("doctor", cls=Command)
@db_argument
@click.argument("thread", required=False)
@json_option
def command(db: str, thread: str | None, as_json: bool) -> None:
    """Say what went wrong, in which thread and node. Exit 1 if anything did."""
    with opened(db) as source, Progress() as progress:
        check = doctor(source, thread)
        progress.follow("examining", check.scan())
    report_findings(check, as_json, "Nothing wrong was found.", failing=("error", "warning"))
