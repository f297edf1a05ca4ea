import click

from inspector.api.export import export, export_source, kinds_left_in, one_to_export
from inspector.api.selection import Selector
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.next_steps import offer_note
from inspector.cli.output.progress import Progress, warn
from inspector.cli.selectors import selector_options
from inspector.render.page import page
from inspector.support.units import count


@click.command("export", cls=Command)
@db_argument
@click.argument("thread", required=False)
@click.option("--out", metavar="FILE", required=True, help="A new .sqlite, .json or .html file.")
@click.option("--redact", is_flag=True, help="Mask the secrets that doctor finds, in every copy.")
@click.option(
    "--redact-path", "paths", metavar="PATH", multiple=True, help="Also mask whatever this field ever held. Repeatable."
)
@click.option(
    "--redact-text",
    "texts",
    metavar="REGEX",
    multiple=True,
    help="Also mask what this matches; or email, phone or card. Each value gets its own placeholder. Repeatable.",
)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@selector_options
@json_option
def command(
    db: str,
    thread: str | None,
    out: str,
    redact: bool,
    paths: tuple[str, ...],
    texts: tuple[str, ...],
    force: bool,
    selector: Selector,
    as_json: bool,
) -> None:
    """Write one thread as a database, as JSON or as a page, to hand over.

    With no THREAD, copy the selected threads, or else the whole source.
    """
    with opened(db) as source, Progress() as progress:
        if (thread := one_to_export(source, thread, selector, out, progress.count)) is None:
            result = export_source(source, out, redact, paths, force, progress.count, texts, selector)
        else:
            result = export(source.thread(thread), out, page, redact, paths, force, progress.count, redact_text=texts)
    if as_json:
        print_json(result)
    parts = [f"{count(result.store_items, 'item')} of the Store"] if result.store_items else []
    parts += [f"{count(result.masked, 'value')} masked"] if redact or paths or texts else []
    warn(f"Wrote {out}, with {' and '.join(parts)}." if parts else f"Wrote {out}.")
    for warning in result.warnings:
        warn(warning)
    if (redact or paths or texts) and not as_json and (left := kinds_left_in(texts)):
        offer_note(f"Personal data is masked only when asked for. For the rest, add --redact-text {','.join(left)}.")
    if result.secrets and not (redact or paths or texts):
        warn(
            f"It holds {count(result.secrets, 'value')} that may be a secret. Export with --redact before you share it."
        )
