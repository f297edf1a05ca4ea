"""Every command, by the job that it is for. `lgi --help` is made from this alone, so it imports no command."""

from typing import NamedTuple


class Listed(NamedTuple):
    summary: str
    # Each follows `lgi NAME`. Those on demo.sqlite work on what `lgi demo --out demo.sqlite` writes.
    examples: tuple[str, ...]


def _listed(summary: str, *examples: str) -> Listed:
    return Listed(summary, examples)


_TEAM = "--graph sample_graphs.research_team:build"
JOBS = {
    "Start": {
        "run": _listed("Run a program unchanged, and record it", "app.py", "--out run.sqlite -- pytest -x"),
        "demo": _listed("Take a tour of sample runs, with no API key", "", "--out demo.sqlite"),
    },
    "See what happened": {
        "threads": _listed("List the threads, or choose some", "demo.sqlite", "demo.sqlite --status failed --since 2h"),
        "history": _listed("Tell a thread's story, step by step", "demo.sqlite support-chat"),
        "show": _listed(
            "Show the state at a step",
            "demo.sqlite support-chat 3",
            "demo.sqlite support-chat --path 'messages[-1].content'",
        ),
        "diff": _listed("Show what a step changed", "demo.sqlite support-chat 3", "demo.sqlite support-chat 0 latest"),
        "calls": _listed(
            "Show what models and tools were sent, and answered",
            "demo.sqlite support-chat",
            "demo.sqlite support-chat 2",
        ),
        "graph": _listed("Draw the graph, with the path taken", "demo.sqlite refine-loop"),
        "store": _listed("Browse long-term memory", "memory.sqlite", "memory.sqlite users/ada profile"),
    },
    "Find the cause": {
        "doctor": _listed("Say what went wrong, and where", "demo.sqlite", "demo.sqlite research-failed"),
        "search": _listed(
            "Find where a text first appeared", "demo.sqlite patents", r"demo.sqlite --regex 'order \w+'"
        ),
        "blame": _listed("List who changed a field", "demo.sqlite research-failed 'sources[2]'"),
        "compare": _listed(
            "Find where two threads or branches first differ", "demo.sqlite research-waiting research-failed"
        ),
    },
    "Run it again": {
        "replay": _listed(
            "Run on from a step: offline, edited or with a new input",
            "demo.sqlite support-chat 0 --offline --out again.sqlite",
            "demo.sqlite research-failed --set 'sources[2]=forums' --out fixed.sqlite",
        ),
        "debug": _listed(
            "Stop on a node's first line, in pdb or an editor",
            "@last THREAD",
            "@last THREAD --node model --listen 5678",
        ),
        "test": _listed("Keep a run as an offline pytest file", "demo.sqlite support-chat --out test_support.py"),
        "check": _listed("Say which threads new code would strand", f"demo.sqlite {_TEAM}"),
    },
    "Look across threads": {
        "stats": _listed(
            "Total runs, failures, tokens, cost and time", "demo.sqlite --by node", "demo.sqlite support-chat"
        ),
        "sql": _listed(
            "Query threads, steps, messages and calls with DuckDB",
            "demo.sqlite 'SELECT node, count(*) FROM tasks GROUP BY ALL'",
            "demo.sqlite 'FROM messages' --out messages.parquet",
        ),
    },
    "Reclaim space": {
        "sizes": _listed("Show where the bytes are", "demo.sqlite", "demo.sqlite support-chat --path messages"),
        "audit": _listed("Say what could be saved, and check budgets", "demo.sqlite --max-checkpoint 2MB"),
        "compact": _listed("Write a smaller copy", "demo.sqlite --keep-last 3 --out small.sqlite"),
        "prune": _listed("Delete old checkpoints in place, with a backup", "demo.sqlite --keep-last 3"),
    },
    "Hand over": {
        "export": _listed(
            "Write threads as a database, JSON or a page, redacted",
            "demo.sqlite research-failed --out report.html --redact",
            "demo.sqlite --out copy.sqlite",
        ),
        "mcp": _listed("Let a coding assistant read your runs", "", "demo.sqlite"),
    },
}
COMMANDS = {name: listed for commands in JOBS.values() for name, listed in commands.items()}


def example_lines(name: str) -> list[str]:
    return [f"lgi {name} {example}".rstrip() for example in COMMANDS[name].examples]
