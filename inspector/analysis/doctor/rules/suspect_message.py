"""After a provider refused a request: the message to blame, and who added it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.analysis.calls.recorded import RecordedThread
from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.conversation.places import author, is_left_behind, origin
from inspector.analysis.doctor.conversation.refusals import Complaint, Refusal, refusal_in
from inspector.analysis.doctor.conversation.suspects import Suspect, suspect_among, weight
from inspector.analysis.doctor.evidence import ShownBy
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding, Severity
from inspector.codec.channels import ERROR
from inspector.codec.message_summary import summary_of_item
from inspector.codec.messages import is_transcript, tool_calls
from inspector.codec.value import Value
from inspector.history.subagents import send_of
from inspector.history.task import Task, readable_error
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import count, format_size

_REMOVE = "update_state(config, {{'{channel}': [RemoveMessage(id={id})]}})"
_FIXES: dict[Complaint, str] = {
    "too large": "Shorten it with update_state and a message of the same id, then invoke(None, config). To keep it "
    "from recurring, cap what tools return, and trim or summarise before the model, with trim_messages or a "
    "SummarizationMiddleware.",
    "empty": f"Remove it with {_REMOVE}, or give it some text under the same id. Have the node retry or drop an empty "
    "reply before it returns it.",
    "system": f"Remove it with {_REMOVE}. Add the system prompt when calling the model, as create_agent's "
    "system_prompt does, and keep it out of the input and the state.",
}
_NAMES = {"ai": "reply", "human": "user message", "system": "system message", "tool": "tool result"}
# A token is about four bytes. A history of far fewer than this to a token of the limit is not what passed it.
_LEAST_BYTES_A_TOKEN = 0.1
_ONE_MESSAGES_SHARE = 0.1


class _Refused(NamedTuple):
    key: Key
    task: Task
    refusal: Refusal


class SuspectMessage(Rule):
    name = "suspect-message"
    severity = "error"
    fix = "Mend or remove the message with update_state."
    is_inferred = True
    leads_to = ("failed",)

    def screen(self, clues: Clues) -> bool:
        return clues.may_have_errors

    def check(self, context: RuleContext) -> Iterator[Finding]:
        told: set[Complaint] = set()
        standing = {(stop.key, stop.task.id) for stop in context.stops if stop.task}
        for refused in _refusals(context):
            if refused.refusal.complaint not in told:
                told.add(refused.refusal.complaint)
                if finding := self._blamed(context, refused, (refused.key, refused.task.id) in standing):
                    yield finding

    def _blamed(self, context: RuleContext, refused: _Refused, still_fails: bool) -> Finding | None:
        key, task, refusal = refused
        histories, prompt = _histories(context, key), _prompt(context, refused)
        # After a reply that makes calls, it is the tools that run, and a model inside one is sent something else.
        sent = [prompt] if prompt else [*_sent(context, key, task), *histories.values()]
        sent = [messages for messages in sent if prompt or not tool_calls(messages[-1])]
        if refusal.complaint == "too large" and "llm_input_messages" not in histories:
            sent.sort(key=lambda messages: -sum(map(weight, messages)))
        found = ((messages, suspect_among(messages, refusal)) for messages in sent)
        messages, suspect = next((each for each in found if each[1]), ([], None))
        if suspect is None:
            return None
        is_doubtful = refusal.complaint == "vague" or (not prompt and _is_too_small(messages, suspect, refusal))
        severity: Severity = "error" if still_fails and not is_doubtful else "info"
        said = f"'{task.label}' was refused after {context.at(key)}: {context.say(readable_error(task.error or ''))}"
        said += "" if said.endswith((".", "…")) else "."
        name, flaw = _name(context, messages, suspect.place), _flaw(messages, suspect)
        is_inferred = not prompt or refusal.complaint == "vague"
        place = _place_in(histories, messages[suspect.place])
        if place is None:
            where = f"prompt[{suspect.place}]" if prompt else "its Send"
            message = f"{name} in {where} {flaw}. It is not in the state as such, so it was made for that call. {said}"
            fix = "Mend the code or the middleware that builds this node's prompt."
            shown_by: ShownBy = "step-calls" if prompt else "show"
            return self.finding(
                context, key, message, fix=fix, severity=severity, is_inferred=is_inferred, shown_by=shown_by
            )
        added, path = origin(context, key, *place)
        message = f"{name} that {author(context, added, place[0])} added at {context.at(added)} {flaw}. {said}"
        if is_doubtful and suspect.complaint == "too large":
            message += " That is far below the limit, so the node may add more to the prompt."
        elif not still_fails:
            message += " The thread has gone on since."
        elif not is_doubtful and not added.ns:
            message += " It stays in the history, so each later turn is refused too."
        its_id = histories[place[0]][place[1]].text_field("id")
        fix = _FIXES[suspect.complaint].format(
            channel=context.say(place[0]), id=context.quote(its_id) if its_id else "..."
        )
        return self.finding(context, added, message, path, fix=fix, severity=severity, is_inferred=is_inferred)


def _refusals(context: RuleContext) -> Iterator[_Refused]:
    """Newest first, and so a subgraph's before the same error in the graph above it."""
    thread = context.thread
    for key in reversed(thread.oldest_first()):
        stop_if_cancelled()
        if any(write.channel == ERROR for write in thread.writes(key)) and not is_left_behind(context, key):
            for task in thread.snapshot(key).tasks:
                is_own = task.outcome == "failed" and not task.tool
                if is_own and (refusal := refusal_in(readable_error(task.error or ""))):
                    yield _Refused(key, task, refusal)


def _histories(context: RuleContext, key: Key) -> dict[str, list[Value]]:
    """The likeliest to have been sent comes first: a pre_model_hook's, and then the usual one."""
    values = context.thread.state(key).values
    names = sorted(values, key=lambda name: (name != "llm_input_messages", name != "messages"))
    return {name: values[name].items for name in names if not values[name].is_text and is_transcript(values[name])}


def _sent(context: RuleContext, key: Key, task: Task) -> list[list[Value]]:
    send = send_of(context.thread, key, task)
    given = send and (send.fields.get("arg") or send.fields.get("args"))
    parts = [given, *given.fields.values()] if given else []
    return [part.items for part in parts if not part.is_text and is_transcript(part)]


def _prompt(context: RuleContext, refused: _Refused) -> list[Value] | None:
    """Of the task's last model call that failed, if that was recorded."""
    calls = RecordedThread(context.recording, context.thread.id).calls if context.recording else []
    failed = [
        call for call in calls if call.task_id == refused.task.id and call.kind == "model" and call.outcome == "failed"
    ]
    prompt = failed[-1].prompt() if failed else None
    return prompt.messages if prompt else None


def _place_in(histories: dict[str, list[Value]], message: Value) -> tuple[str, int] | None:
    """In the lasting history if it is there, and not in a copy that was made for the model."""
    if (wanted := summary_of_item(message)) is None:
        return None
    for name in sorted(histories, key=lambda name: name == "llm_input_messages"):
        if (index := next((at for at, each in enumerate(histories[name]) if each is message), None)) is not None:
            return name, index
        alike = [
            (each.id == wanted.id, index)
            for index, each in enumerate(map(summary_of_item, histories[name]))
            if each and (each.role, each.content, each.calls) == (wanted.role, wanted.content, wanted.calls)
        ]
        if alike:
            return name, max(alike)[1]
    return None


def _is_too_small(messages: Sequence[Value], suspect: Suspect, refusal: Refusal) -> bool:
    return suspect.complaint == "too large" and sum(map(weight, messages)) < (refusal.limit or 0) * _LEAST_BYTES_A_TOKEN


def _name(context: RuleContext, messages: Sequence[Value], place: int) -> str:
    summary = summary_of_item(messages[place])
    if summary and summary.answers:
        earlier = filter(None, map(summary_of_item, reversed(messages[:place])))
        if call := next((call for each in earlier for call in each.calls if call.id == summary.answers), None):
            return f"The result of {context.call(call)}"
    return f"The {_NAMES.get(summary.role if summary else '', 'message')}"


def _flaw(messages: Sequence[Value], suspect: Suspect) -> str:
    if suspect.complaint != "too large":
        return suspect.flaw
    sizes = list(map(weight, messages))
    size, whole = sizes[suspect.place], f"{format_size(sum(sizes))} in {count(len(sizes), 'message')}"
    if size < _ONE_MESSAGES_SHARE * sum(sizes):
        return f"is the largest, but only {format_size(size)}: the history as a whole has grown to {whole}"
    rivals = sum(other > size / 2 for other in sizes) - 1
    return f"is {format_size(size)}, the largest part of {whole}" + f", with {rivals} more of about that size" * bool(
        rivals
    )
