"""A credential in the values, the writes or the metadata."""

from collections.abc import Iterator

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import MOST_OF_A_KIND, Rule
from inspector.analysis.finding import Finding
from inspector.support.paths import format_path

_PLACES = {
    "state": "The state",
    "input": "The input",
    "send": "A Send",
    "write": "A write row",
    "metadata": "The metadata",
}


class StoredSecret(Rule):
    name = "secret"
    severity = "error"
    fix = "Revoke it if the database was shared. Pass credentials in the runtime context, which is not stored."

    def screen(self, clues: Clues) -> bool:
        return clues.may_hold_a_secret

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
            message = f"{_PLACES[leaf.where]} {when} holds what looks like {what}."
            fix = self.fix
            if leaf.where == "metadata":
                message += " Metadata is in clear even in an encrypted file."
                fix += " LangGraph copies a config's plain values into the metadata, unless the key starts with __."
            path = leaf.path if leaf.where == "state" else ()
            yield self.finding(context, leaf.key, message, path, fix=fix, cause=cause)
