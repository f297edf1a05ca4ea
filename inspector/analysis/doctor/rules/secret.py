"""A credential in the values, the writes, the metadata, a recording's own tables or the Store."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import MOST_OF_A_KIND, Rule
from inspector.analysis.finding import Evidence, Finding
from inspector.analysis.memory import items_with_pauses
from inspector.analysis.secrets.detection import masked, secrets_of_item
from inspector.store.long_term import MemoryItem, left_out
from inspector.store.protocol import Store
from inspector.support.errors import InspectorError
from inspector.support.paths import Path, format_path
from inspector.support.store_namespaces import spelled
from inspector.support.units import count

_PLACES = {
    "state": "The state",
    "input": "The input",
    "send": "A Send",
    "write": "A write row",
    "metadata": "The metadata",
}
_SAID = "Keep credentials out of what a model or a tool is given, and out of what it returns or raises."
_UNMASKED = "The recorder did not know it for one: give it a credential's name, such as api_key."
_IN_THE_STORE = "Keep credentials in a secret manager, and only their names in the Store."
# In a recording: what to call each place, and what to do beside revoking the secret.
_RECORDED = {
    "prompt": ("The prompt", _SAID),
    "tools": ("The list of tools", _SAID),
    "parameters": ("A parameter", _UNMASKED),
    "reply": ("The reply", _SAID),
    "arguments": ("An argument", _SAID),
    "result": ("The result", _SAID),
    "store_request": ("The request", _IN_THE_STORE),
    "store_response": ("The response", _IN_THE_STORE),
    "error": ("The recorded error", "Keep credentials out of exceptions' messages and out of the code."),
    "dropped_keys": ("A key that was dropped", "Keep credentials out of what a node returns."),
    "config": ("The recorded config", _UNMASKED),
    "context": ("The recorded context", _UNMASKED),
    "command": ("The recorded command line", "Pass credentials in the environment, which is not recorded."),
}
_REVOKE = "Revoke it if the recording was shared."


class StoredSecret(Rule):
    name = "secret"
    severity = "error"
    is_inferred = True
    fix = "Revoke it if the database was shared. Pass credentials in the runtime context, which is not stored."

    def screen(self, clues: Clues) -> bool:
        return clues.may_hold_a_secret or clues.recorded_secret is not None

    def check(self, context: RuleContext) -> Iterator[Finding]:
        places: set[str] = set()
        for kind, _, leaf in context.secrets:
            field = context.say(format_path(tuple(part for part in leaf.path if isinstance(part, str))))
            cause = f"{kind} {leaf.where} {field}"
            if cause in places or len(places) >= MOST_OF_A_KIND:
                continue
            places.add(cause)
            when = f"at {context.at(leaf.key)}" if leaf.key in context.thread else "whose checkpoint is missing"
            quotes_a_name = "'" in kind
            what = f"{context.say(kind) if quotes_a_name else kind}, in {context.say(format_path(leaf.path))}"
            if leaf.where in _RECORDED:
                place, advice = _RECORDED[leaf.where]
                place += f" of the {leaf.call.kind} call '{context.say(leaf.call.name)}'" if leaf.call else ""
                place += f" in the node '{context.say(leaf.node)}'" if leaf.node else ""
                fix = f"{_REVOKE} {advice}"
            else:
                place, fix = _PLACES[leaf.where], self.fix
            message = f"{place} {when} holds what looks like {what}."
            if leaf.where == "metadata":
                message += " Metadata is in clear even in an encrypted file."
                fix += " LangGraph copies a config's plain values into the metadata, unless the key starts with __."
            path = leaf.path if leaf.where == "state" else ()
            yield self.finding(
                context, leaf.key, message, path, fix=fix, cause=cause, shown_by="step-calls" if leaf.call else None
            )

    def check_absent(self, clues: Clues) -> Iterator[Finding]:
        if clues.recorded_secret:
            place, advice = _RECORDED[clues.recorded_secret]
            message = f"{place} of a run that saved no checkpoint holds what looks like a credential."
            yield Finding(
                self.name,
                self.severity,
                message,
                f"{_REVOKE} {advice}",
                clues.thread_id,
                cause=message,
                is_inferred=True,
            )

    def check_memory(self, store: Store) -> Iterator[Finding | None]:
        """Items that have the same kind in the same field share a finding."""
        first: dict[tuple[str, Path], tuple[MemoryItem, Path, set[str]]] = {}
        counts = Counter[tuple[str, Path]]()
        try:
            memory = store.long_term_memory
            for item in items_with_pauses(memory) if memory else ():
                if item is None:
                    yield None
                elif secrets := list(secrets_of_item(item)):
                    paths = {(kind, _fields(leaf.path[1:])): leaf.path[1:] for kind, _, leaf in reversed(secrets)}
                    for cause, path in paths.items():
                        if cause in first or len(first) < MOST_OF_A_KIND:
                            first.setdefault(cause, (item, path, {secret.text for secret in secrets}))
                            counts[cause] += 1
        except InspectorError as error:
            yield Finding(self.name, "info", left_out(error), "Once it can be read, run the doctor again.")
        for cause, found in first.items():
            yield self._in_item(cause[0], *found, counts[cause] - 1)

    def _in_item(self, kind: str, item: MemoryItem, path: Path, secrets: set[str], others: int) -> Finding:
        def say(text: str) -> str:
            return masked(text, list(secrets))[:200]

        namespace, field = spelled(item.namespace, is_exact=True), f", in {say(format_path(path))}" if path else ""
        what = say(kind) if "'" in kind else kind
        message = f"The Store's item '{say(item.key)}' in {say(namespace)} holds what looks like {what}{field}."
        message += f" The same is true of {count(others, 'other item')}." if others else ""
        # A name may itself be a credential, which the command must not print.
        words = tuple(takewhile(lambda word: masked(word, list(secrets)) == word, (namespace, item.key)))
        fix = f"Revoke it if the database was shared. {_IN_THE_STORE}"
        return Finding(self.name, self.severity, message, fix, is_inferred=True, evidence=Evidence("store", words))


def _fields(path: Path) -> Path:
    return tuple(part for part in path if isinstance(part, str))
