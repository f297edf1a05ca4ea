import click

from inspector.api.checks import audit
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.findings import report_findings
from inspector.cli.output.progress import Progress


@click.command("audit", cls=Command)
@db_argument
@click.option("--max-checkpoint", metavar="SIZE", help="A budget for each checkpoint, such as 2MB.")
@click.option(
    "--max-channel", metavar="NAME=SIZE", multiple=True, help="A budget for a channel at any step. Repeatable."
)
@click.option("--max-thread", metavar="SIZE", help="A budget for all of a thread's rows.")
@click.option(
    "--config", metavar="FILE", help="Read [tool.lgi] from this file, and not from the nearest pyproject.toml."
)
@json_option
def command(
    db: str,
    max_checkpoint: str | None,
    max_channel: tuple[str, ...],
    max_thread: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Say what could be saved and how. Exit 1 if a budget is exceeded."""
    budgets = {"max_checkpoint": max_checkpoint, "max_channel": max_channel or None, "max_thread": max_thread}
    with opened(db) as source, Progress() as progress:
        check = audit(source, budgets, config)
        progress.follow("auditing", check.scan())
    report_findings(check, as_json, "Nothing worth saving was found." + " Every budget is met." * check.has_budgets)
