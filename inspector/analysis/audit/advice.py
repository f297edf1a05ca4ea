"""What the rules about a thread's state share."""

from inspector.analysis.audit.agent_advice import group_title
from inspector.analysis.audit.profile import ChannelProfile, Point, ThreadProfile
from inspector.analysis.finding import Finding, Severity
from inspector.codec.channels import END
from inspector.support.paths import Path

SMALLEST_SAVING = 20_000
_WARNING_SAVING = 500_000
MOSTLY = 0.8
# The functional API's result and saved value. LangGraph declares them, so they cannot be DeltaChannels.
ENTRYPOINT_CHANNELS = (END, "__previous__")


def advice(rule: str, at: Point, path: Path, saving: float, message: str, fix: str) -> Finding | None:
    if saving < SMALLEST_SAVING:
        return None
    severity: Severity = "warning" if saving >= _WARNING_SAVING else "info"
    return Finding(rule, severity, message, fix, at.key.thread_id, at.key, at.step, path, round(saving))


def named(profile: ThreadProfile, channel: ChannelProfile) -> str:
    return f"'{channel.name}'" + (f" in {group_title(profile, channel.group)}" if channel.group else "")
