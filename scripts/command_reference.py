"""Writes docs/commands.md from the commands themselves:  python -m scripts.command_reference"""

import inspect
from pathlib import Path

import click

from inspector.cli.catalogue import JOBS, example_lines
from inspector.cli.main import lgi

PAGE = Path(__file__).parent.parent / "docs/commands.md"
# These are described once, and not under each command that takes them.
COMMON = ("--json", "--schema", "--header", "--python")
SELECTORS = ("--meta", "--since", "--before", "--status", "--next")
MANUAL = {
    "recording.md": ("run", "calls"),
    "memory.md": ("store",),
    "story.md": ("history",),
    "tui.md": ("graph",),
    "doctor.md": ("doctor",),
    "post-mortem.md": ("search", "blame", "compare"),
    "export.md": ("export",),
    "time-travel.md": ("replay",),
    "offline.md": ("replay",),
    "pdb.md": ("debug",),
    "testing.md": ("test", "check"),
    "threads.md": ("threads",),
    "cost.md": ("stats",),
    "sql.md": ("sql",),
    "size.md": ("sizes", "audit"),
    "pruning.md": ("compact", "prune"),
    "mcp.md": ("mcp",),
}


def reference():
    threads = command_named("threads")
    lines = [
        "# Commands",
        "",
        "`make reference` writes this page from the code. The [reference](reference.md) has the forms of the",
        "arguments, the JSON and the exit statuses.",
        "",
        "`lgi [DB [THREAD]]` opens the [TUI](tui.md), and takes `--graph` and `--python`. In a pipe or with",
        "`--json` it prints the databases that it finds, `threads` or `history`.",
        "",
        "| job | commands |",
        "| --- | --- |",
        *(f"| {job} | {', '.join(f'[`{name}`](#{name})' for name in names)} |" for job, names in JOBS.items()),
        "",
        "The examples on `demo.sqlite` work after `lgi demo --out demo.sqlite`.",
        "",
        "## Common flags",
        "",
        "Every command with a DB takes these, except that `mcp` has no `--json`. `demo` takes `--json`.",
        *flag_table(options_of(threads, among=COMMON)),
        "",
        "## Selectors",
        "",
        "These [choose threads](threads.md), in the commands that say so.",
        *flag_table(options_of(threads, among=SELECTORS)),
    ]
    for names in JOBS.values():
        for name in names:
            lines += section(name)
    return "\n".join(lines) + "\n"


def section(name):
    command = command_named(name)
    arguments = command.collect_usage_pieces(click.Context(command))[1:]
    flags = [option.opts[0] for option in options_of(command)]
    takes_selectors = set(SELECTORS) <= set(flags)
    # Where there is a graph, --python is its interpreter too.
    elsewhere = {*COMMON, *SELECTORS * takes_selectors} - ({"--python"} if "--graph" in flags else set())
    about = inspect.cleandoc(command.help).replace("\b\n", "")
    pages = " and ".join(f"[{page}]({page})" for page, names in MANUAL.items() if name in names)
    closing = " ".join(["It takes [selectors](#selectors)."] * takes_selectors + [f"See {pages}."] * bool(pages))
    return [
        *("", f"## {name}", "", f"`{' '.join(['lgi', name, *arguments])}`", "", about),
        *(("", closing) if closing else ()),
        *flag_table([option for option in options_of(command) if option.opts[0] not in elsewhere]),
        *("", "```text", *example_lines(name), "```"),
    ]


def command_named(name):
    return lgi.get_command(click.Context(lgi), name)


def options_of(command, among=None):
    options = (each for each in command.params if isinstance(each, click.Option) and not each.hidden)
    return [option for option in options if among is None or option.opts[0] in among]


def flag_table(options):
    def row(option):
        value = f" {option.metavar}" if option.metavar else ""
        names = ", ".join(f"`{name}{value}`" for name in option.opts + option.secondary_opts)
        about = option.help.replace("|", "\\|") + " Required." * option.required
        return f"| {names} | {about} |"

    return ["", "| flag | does |", "| --- | --- |", *map(row, options)] if options else []


if __name__ == "__main__":
    PAGE.write_text(reference())
