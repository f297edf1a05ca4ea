import click

from inspector.analysis.doctor.run import Doctor
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.findings import report_findings
from inspector.cli.output.progress import Progress


@click.command("doctor", cls=Command)
@db_argument
@click.argument("thread", required=False)
@json_option
def command(db: str, thread: str | None, as_json: bool) -> None:
    """Say what went wrong, in which thread and node. Exit 1 if anything did."""
    with opened(db) as database, Progress() as progress:
        doctor = Doctor(database, None if thread is None else database.find_thread_id(thread))
        progress.follow("examining", doctor.scan())
    report_findings(doctor.findings, as_json, "Nothing wrong was found.", failing=("error", "warning"))
