"""Content that is stored again: in another channel, in a subgraph or in Sends."""

from inspector.analysis.audit.advice import ENTRYPOINT_CHANNELS
from inspector.analysis.audit.agent_advice import FILES_FIX, group_title, holds_agent_files, subagent_fix
from inspector.analysis.audit.copies import Copy
from inspector.analysis.audit.profile import ThreadProfile
from inspector.analysis.audit.rule import Rule
from inspector.analysis.finding import Finding

_ENTRYPOINT_FIX = (
    "Return entrypoint.final(value=..., save=...), so that the result and what is saved are not both the whole."
)


class _Copied(Rule):
    def copy_finding(self, profile: ThreadProfile, copy: Copy, where: str, fix: str | None = None) -> Finding | None:
        fix = FILES_FIX if holds_agent_files(profile, copy.source) else fix
        message = f"{copy.what} is stored again {where}."
        return self.finding(copy.holder.largest, (copy.holder.name,), copy.places.total(), message, fix)


class DuplicateContent(_Copied):
    name = "duplicate-content"
    fix = "Keep it in one channel, and have the other hold an index or an id."

    def check_copy(self, profile: ThreadProfile, copy: Copy) -> Finding | None:
        if copy.into != "channel":
            return None
        fix = _ENTRYPOINT_FIX if copy.holder.name in ENTRYPOINT_CHANNELS else self.fix
        fix = FILES_FIX if holds_agent_files(profile, copy.holder) else fix
        return self.copy_finding(profile, copy, f"in '{copy.holder.name}'", fix)


class CopiedIntoSubgraph(_Copied):
    name = "copied-into-subgraph"
    fix = (
        "Give the subgraph a state of only the keys it needs, or compile it with checkpointer=False if it never has "
        "to pause or resume."
    )

    def check_copy(self, profile: ThreadProfile, copy: Copy) -> Finding | None:
        if copy.into != "subgraph":
            return None
        where = f"in the checkpoints and writes of {group_title(profile, copy.holder.group)}"
        return self.copy_finding(profile, copy, where, subagent_fix(profile, copy.holder.group))


class CopiedIntoSends(_Copied):
    name = "copied-into-sends"
    fix = "Send each worker only its own part, or an id."

    def check_copy(self, profile: ThreadProfile, copy: Copy) -> Finding | None:
        return self.copy_finding(profile, copy, "inside Sends") if copy.into == "sends" else None
