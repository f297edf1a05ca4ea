"""What the commands have in common."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from inspector.api.source import Source, open_source, typed_headers
from inspector.cli.output.progress import Progress, warn
from inspector.support.pacing import followed_by, unwatched

F = TypeVar("F", bound=Callable[..., Any])
_SCHEMA, _PYTHON, _HEADERS = "lgi.schema", "lgi.python", "lgi.headers"
_NEGATIVE_NUMBER = re.compile(r"-\d+")
# Cannot be in a real argument, so it marks a negative number as not being an option.
_SHIELD = "\0"


class Command(click.Command):
    """Takes `-1` as a step, and `-100123` as a thread id, where click would see an unknown option.

    THREAD may be left out where there is only one.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        names = {parameter.name for parameter in self.params}
        if "db" in names and "python" not in names:  # those that load a graph have it already
            about = "The interpreter or virtual environment for a DB of saver:FILE:NAME."
            self.params.append(
                click.Option(["--python"], metavar="PATH", help=about, expose_value=False, callback=_keep_python)
            )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {name for p in self.params if isinstance(p, click.Option) and not p.is_flag for name in p.opts}
        shielded = [
            _SHIELD + arg if _NEGATIVE_NUMBER.fullmatch(arg) and previous not in takes_value else arg
            for previous, arg in zip(["", *args], args, strict=False)
        ]
        try:
            rest = super().parse_args(ctx, list(shielded))
        except click.MissingParameter as missing:
            if missing.param is None or missing.param.name != "thread":
                raise
            with ctx.scope(cleanup=False), closing(_open(ctx.params["db"])) as source:
                rest = super().parse_args(ctx, [*shielded, _SHIELD + source.only_thread_id()])
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest


def _keep_python(context: click.Context, _: click.Parameter, python: str | None) -> None:
    context.meta[_PYTHON] = python


def _unshielded(value: object) -> object:
    return value.removeprefix(_SHIELD) if isinstance(value, str) else value


class _DatabasePath(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Completes as a file, and leaves checking to the store, whose messages say more."""

    name = "database"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return click.Path().shell_complete(ctx, param, incomplete)


DATABASE_PATH = _DatabasePath()
schema_option = click.option(
    "--schema",
    metavar="NAME",
    expose_value=False,
    callback=lambda context, _, name: context.meta.update({_SCHEMA: name}),
    help="The Postgres schema that holds the tables.",
)
header_option = click.option(
    "--header",
    "-H",
    metavar="'NAME: VALUE'",
    multiple=True,
    expose_value=False,
    callback=lambda context, _, lines: context.meta.update({_HEADERS: lines}),
    help="Send this to a LangGraph server, such as 'x-api-key: KEY'. Repeatable.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
ns_option = click.option(
    "--ns", default="", metavar="NS", help="A subgraph: its namespace, or its node names, as in 'team|sign_off'."
)


def db_argument(command: F) -> F:
    return click.argument("db", type=DATABASE_PATH)(schema_option(header_option(command)))


def opener(db: str) -> Callable[[], Source]:
    """It opens the source with this command's options."""
    context = click.get_current_context()
    commands = (context, context.parent)  # in a pipe, `lgi DB` runs another command
    python = context.meta.get(_PYTHON) or next(
        (c.params["python"] for c in commands if c and c.params.get("python")), None
    )
    return partial(open_source, db, context.meta.get(_SCHEMA), python, typed_headers(context.meta.get(_HEADERS, ())))


def _open(db: str) -> Source:
    with Progress() as progress, followed_by(progress.count):
        return opener(db)()


@contextmanager
def opened(db: str) -> Iterator[Source]:
    source = _open(db)
    is_fetched = bool(source.lacks("stored_rows"))
    with closing(source), Progress() as fetching, followed_by(fetching.count_to_end if is_fetched else unwatched):
        alert = source.alert
        if source.partial_view:
            warn(source.partial_view)
        if (recording := source.recording()) and recording.warning:
            warn(recording.warning)
        try:
            yield source
        except click.exceptions.Exit:
            _warn_of_skipped(source, alert)
            raise
        _warn_of_skipped(source, alert)


def _warn_of_skipped(source: Source, told: object) -> None:
    """A server's threads turn out to be unreadable only as they are fetched."""
    if source.lacks("stored_rows") and (alert := source.alert) and alert != told:
        warn(alert.text)
