"""Findings about a thread's values: the anomalies that the quick pass noted, and secrets."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from inspector.analysis.diff.comparison import writers_of
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.value_scanner import Anomaly
from inspector.analysis.finding import Finding
from inspector.codec.channels import START
from inspector.codec.messages import content_text
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.paths import format_path
from inspector.support.units import count

_MOST_OF_A_KIND = 10
_MOST_CALLS_NAMED = 4
# Far more than is shown, so that a secret is masked before it is cut.
_ERROR_READ = 100_000


def value_findings(context: RuleContext, anomalies: Iterable[Anomaly]) -> Iterator[Finding]:
    """A fault that recurs in one channel is reported where it starts, and a kind at most ten times a thread."""
    reported: dict[str, set[object]] = {}
    for anomaly in anomalies:
        key = Key(context.thread.id, anomaly.ns, anomaly.checkpoint_id)
        known = reported.setdefault(anomaly.kind, set())
        mark = anomaly.path[0] if anomaly.kind in ("doubled", "resent") else (key, anomaly.path, len(known))
        if key in context.thread and mark not in known and len(known) < _MOST_OF_A_KIND:
            finding = _EXPLAINERS[anomaly.kind](context, key, anomaly)
            if finding:
                known.add(mark)
                yield finding


def _by(context: RuleContext, key: Key, anomaly: Anomaly) -> str:
    names = list(dict.fromkeys(writers_of(context.thread, context.thread.step(key), str(anomaly.path[0]))))
    return "the input" if names == [START] else listing(names) or "a node"


def _unanswered(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding:
    call = anomaly.evidence.call
    return context.finding(
        "unanswered-tool-call", "error", key,
        f"The call to '{call.name}' ({call.id}) at {context.at(key)} has no result before the conversation goes on. "
        "Most model providers refuse such a history.",
        "Add a ToolMessage for every call before the next turn, also when a run is cancelled or a call is rejected.",
        anomaly.path,
    )  # fmt: skip


def _uncalled(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding:
    return context.finding(
        "unanswered-tool-call", "error", key,
        f"The tool result added at {context.at(key)} answers the call {anomaly.evidence.call.id}, which no message "
        "before it makes. Most model providers refuse such a history.",
        "Remove a call and its results together when trimming, and give each result the id of its call.",
        anomaly.path,
    )  # fmt: skip


def _loop(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding:
    call, times, cycle = anomaly.evidence.call, anomaly.evidence.times, anomaly.evidence.cycle
    if cycle:
        calls = ", then ".join(map(context.call, cycle[:_MOST_CALLS_NAMED]))
        message = (
            f"The same {len(cycle)} calls were made {times} times over within one run, with the same arguments: "
            f"{calls}{', …' * (len(cycle) > _MOST_CALLS_NAMED)}. The third round starts at {context.at(key)}."
        )
    else:
        message = (
            f"'{call.name}' was called {times} times in a row within one run, with the same arguments: "
            f"{context.quote(call.args)}. The third call is at {context.at(key)}."
        )
    return context.finding(
        "tool-loop", "warning", key, message,
        "Read its results: the model is probably not getting what it needs. Make the tool say what to "
        "try instead, or cap the calls.",
        anomaly.path,
    )  # fmt: skip


def _tool_error(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding:
    call, times = anomaly.evidence.call, anomaly.evidence.times
    channel, index = context.thread.state(key).values.get(str(anomaly.path[0])), int(anomaly.path[1])
    said = content_text(channel.items[index], _ERROR_READ) if channel and index < len(channel.items) else ""
    how_often = "an error" if times == 1 else f"an error {times} times in a row"
    return context.finding(
        "tool-error", "info", key,
        f"'{call.name}' returned {how_often}, and no later call to it succeeded. At {context.at(key)}, "
        f"{context.call(call)} got: {' '.join(context.say(said, 300).split()) or '(no text)'}",
        "The model was given the error and the run went on, so check what it answered. If the arguments are wrong, "
        "make the tool's description or its error say what it takes.",
        anomaly.path, cause=call.name,
    )  # fmt: skip


def _doubled(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding | None:
    thread, channel, parent = context.thread, str(anomaly.path[0]), context.thread.parent(key)
    old = [item.digest for item in thread.state(parent).values[channel].items] if parent else []
    subgraphs = {run.node for run in thread.runs.get((key.ns, parent.checkpoint_id), ())} if parent else set()
    for task in thread.step(key).tasks:
        for row in (row for row in task.rows if row.channel == channel and task.name != START and task.kind != "input"):
            written = [item.digest for item in row.value.items]
            # One item returned again, or many of the same, is as likely a count or a log as a mistake.
            is_telling = len(set(written)) > 1 or task.name in subgraphs or _keeps_doubling(context, key, channel)
            if (
                written[: len(old)] != old
                or not is_telling
                or _wrote_it_before(context, key, task.name, channel, row.value.digest)
            ):
                continue
            what = "subgraph" if task.name in subgraphs else "node"
            fix = "Return only the new items."
            if what == "subgraph":
                fix = "A subgraph returns its whole state. Give it its own output key, or merge items by id."
            message = (
                f"At {context.at(key)}, the {what} '{task.name}' returned all of '{channel}' "
                f"({count(len(old), 'item')}) "
                "to a reducer that appends, so those items are in the list twice."
            )
            return context.finding("doubled-list", "warning", key, message, fix, (channel, len(old)))
    return None


def _keeps_doubling(context: RuleContext, key: Key, channel: str) -> bool:
    """Three steps in a row, as in 1, 2, 4, 8. A node that appends one item gets as far as 1, 2."""
    lengths: list[int] = []
    at: Key | None = key
    while at and len(lengths) < 4 and (value := context.thread.state(at).values.get(channel)):
        lengths.append(len(value.items))
        at = context.thread.parent(at)
    return len(lengths) == 4 and all(later == 2 * earlier for later, earlier in pairwise(lengths))


def _wrote_it_before(context: RuleContext, key: Key, node: str, channel: str, digest: bytes) -> bool:
    """A node that appends the same items each time it runs doubles nothing."""
    thread = context.thread
    earlier = (
        thread.key(key.ns, id_) for id_ in thread.trees[key.ns].lineage(key.checkpoint_id) if id_ != key.checkpoint_id
    )
    rows = (row for at in earlier for task in thread.step(at).tasks if task.name == node for row in task.rows)
    return any(row.channel == channel and row.value.digest == digest for row in rows)


def _resent(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding | None:
    if _by(context, key, anomaly) not in ("the input", "'input'") or key.ns:
        return None
    return context.finding(
        "resent-history", "warning", key,
        f"The input applied at {context.at(key)} repeats {count(anomaly.evidence, 'earlier message')} under new ids, "
        f"so '{anomaly.path[0]}' holds them twice and the model is sent both.",
        "The checkpointer already has the history: send only the new message, or send the old ones with their ids.",
        anomaly.path,
    )  # fmt: skip


def _drift(context: RuleContext, key: Key, anomaly: Anomaly) -> Finding:
    old, new, before, after = anomaly.evidence
    return context.finding(
        "type-drift", "warning", key,
        f"At {context.at(key)}, {_by(context, key, anomaly)} changed {context.say(format_path(anomaly.path))} "
        f"from {old} {context.quote(before)} to {new} {context.quote(after)}.",
        "Convert the value before returning it. LangGraph checks no types in a TypedDict, nor in a node's output.",
        anomaly.path,
    )  # fmt: skip


_EXPLAINERS = {
    "unanswered": _unanswered,
    "uncalled": _uncalled,
    "loop": _loop,
    "tool-error": _tool_error,
    "doubled": _doubled,
    "resent": _resent,
    "drift": _drift,
}


def secret_findings(context: RuleContext) -> Iterator[Finding]:
    places: set[str] = set()
    for kind, _, leaf in context.secrets:
        field = context.say(format_path(tuple(part for part in leaf.path if isinstance(part, str))))
        cause = f"{kind} {leaf.where} {field}"
        if cause in places or len(places) >= _MOST_OF_A_KIND:
            continue
        places.add(cause)
        when = f"at {context.at(leaf.key)}" if leaf.key in context.thread else "whose checkpoint is missing"
        place = {
            "state": "The state",
            "input": "The input",
            "send": "A Send",
            "write": "A write row",
            "metadata": "The metadata",
        }
        quotes_a_name = "'" in kind
        what = f"{context.say(kind) if quotes_a_name else kind}, in {context.say(format_path(leaf.path))}"
        message = f"{place[leaf.where]} {when} holds what looks like {what}."
        fix = "Revoke it if the database was shared. Pass credentials in the runtime context, which is not stored."
        if leaf.where == "metadata":
            message += " Metadata is in clear even in an encrypted file."
            fix += " LangGraph copies a config's plain values into the metadata, unless the key starts with __."
        yield context.finding(
            "secret", "error", leaf.key, message, fix, leaf.path if leaf.where == "state" else (), cause
        )
