import click

from inspector.api.calls import INFERRED, call_records, calls_in
from inspector.api.encoding import ValueEncoder
from inspector.api.next_steps import debugging, replaying
from inspector.api.source import Source
from inspector.api.store_calls import chosen_store_calls
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.next_steps import offer
from inspector.cli.output.progress import Progress, warn


@click.command("calls", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", required=False)
@ns_option
@click.option("--store", "only_store", is_flag=True, help="Only the Store reads and writes, which a recording has.")
@json_option
def command(db: str, thread: str, step: str | None, ns: str, only_store: bool, as_json: bool) -> None:
    """List a thread's model and tool calls, or show one step's with their prompts."""
    with opened(db) as source:
        if only_store:
            if not _print_store_calls(source, thread, step, ns, as_json):
                warn(f"No Store read or write was recorded in this {'thread' if step is None else 'step'}.")
            return
        calls = calls_in(source, thread)
        with Progress() as progress:
            chosen = calls.chosen(step, ns, progress.count)
        if as_json:
            print_json_list(call_records(chosen, ValueEncoder()))
        else:
            from inspector.cli.output.calls import print_call_list, print_calls

            print_call_list(calls, chosen) if step is None else print_calls(calls, chosen)
            if calls.is_recorded:
                _print_store_calls(source, thread, step, ns, as_json=False)
        where = "this thread" if step is None else "this step"
        if not chosen and calls.is_recorded:
            warn(f"No model or tool call was recorded in {where}. Only LangChain's are seen.")
        elif not chosen:
            warn(f"No message in {where} implies a call. `lgi run` records every call, with its prompt.")
        elif not all(call.is_recorded for call in chosen):
            warn(INFERRED)
        warn(*calls.warnings)
        if chosen and step is not None and not as_json:
            shown = source.step(thread, step, ns)
            offer(lambda: [replaying(source, shown), debugging(source, shown)])


def _print_store_calls(source: Source, thread: str, step: str | None, ns: str, as_json: bool) -> bool:
    """False if there are none."""
    calls, chosen = chosen_store_calls(source, thread, step, ns)
    if as_json:
        print_json_list(map(calls.record, chosen))
    else:
        from inspector.cli.output.text import Printer
        from inspector.render.store_calls import store_section

        printer = Printer()
        printer.entries(store_section(calls, chosen, printer.entry_width, with_steps=step is None))
    return bool(chosen)
