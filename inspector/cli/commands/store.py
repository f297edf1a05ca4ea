import click

from inspector.api.memory import memory_in
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import warn


@click.command("store", cls=Command)
@db_argument
@click.argument("namespace", required=False)
@click.argument("key", required=False)
@json_option
def command(db: str, namespace: str | None, key: str | None, as_json: bool) -> None:
    """Browse long-term memory: a Store's namespaces and items.

    NAMESPACE is users/ada, users.ada, a JSON list or a Python tuple. Reading never extends a TTL.
    """
    with opened(db) as source:
        view = memory_in(source, namespace, key)
        is_empty = not view.namespace and not view.memory.holds()
        if as_json:
            print_json_list(view.records())
        elif not is_empty:
            from inspector.cli.output.memory import print_memory

            print_memory(view)
        warn(*[view.if_empty] * is_empty, *view.memory.notes)
