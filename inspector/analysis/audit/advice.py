"""What the rules about a thread's state share."""

from inspector.analysis.audit.agent_advice import group_title
from inspector.analysis.audit.profile import ChannelProfile, ThreadProfile
from inspector.codec.channels import END

SMALLEST_SAVING = 20_000
LARGE = 8000
# What stands in for a value that is kept elsewhere.
ID_BYTES = 40
MOSTLY = 0.8
# The functional API's result and saved value. LangGraph declares them, so they cannot be DeltaChannels.
ENTRYPOINT_CHANNELS = (END, "__previous__")
_RESULT_FIX = "Return entrypoint.final(value=..., save=...), with only what the caller needs as the value."
_SAVED_FIX = "Keep it in a table or LangGraph's store and save only its id with entrypoint.final(save=...), or trim it."


def named(profile: ThreadProfile, channel: ChannelProfile) -> str:
    return f"'{channel.name}'" + (f" in {group_title(profile, channel.group)}" if channel.group else "")


def entrypoint_fix(channel: ChannelProfile) -> str | None:
    if channel.name not in ENTRYPOINT_CHANNELS:
        return None
    return _RESULT_FIX if channel.name == END else _SAVED_FIX
