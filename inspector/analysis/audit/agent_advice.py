"""Fixes for graphs that a library built, whose user has no node or state class of their own to change."""

from inspector.analysis.audit.profile import ChannelProfile, ThreadProfile
from inspector.history.subagents import graph_name
from inspector.support.errors import listing
from inspector.support.units import count, format_size

_AGENT = "langchain_create_agent"
_DEEP_AGENT = "deepagents"
FILES_FIX = (
    "deepagents keeps its files in the state, gives them all to each subagent, and writes them all back when one "
    "changes. Keep them outside it: create_deep_agent(backend=StoreBackend(namespace=...), store=...) with a store "
    "that persists, or backend=FilesystemBackend(root_dir=...). Threads with one namespace or folder share their files."
)
_MESSAGES_FIX = (
    "Subclass AgentState with `messages: Annotated[list, DeltaChannel(lambda old, writes: "
    "functools.reduce(add_messages, writes, old))]` (LangGraph 1.3), and pass it as create_agent(state_schema=...). "
    "That stores each message once, and the whole list at every 100th update. Give input messages as dicts or "
    "objects: a (role, text) pair would get a new id at every read."
)
_SUBAGENT_MESSAGES_FIX = (
    "Pass create_deep_agent(state_schema=DeepAgentState), from deepagents.graph, which makes the messages of the "
    "subagents it builds a DeltaChannel too. Give one that you compile yourself the same state_schema."
)
_SUBAGENT_FIX = (
    "A subagent stores its task, its answer and the state it is given, and so does its caller. If it never has to "
    "pause or resume, build it with create_agent(..., checkpointer=False); deepagents takes that as a subagent's "
    '"runnable".'
)


def holds_agent_files(profile: ThreadProfile, channel: ChannelProfile) -> bool:
    return channel.name == "files" and _is_deep_agent(profile)


def messages_fix(profile: ThreadProfile, channel: ChannelProfile) -> str | None:
    if channel.name != "messages" or profile.builders.get(channel.group) != _AGENT:
        return None
    return _SUBAGENT_MESSAGES_FIX if channel.group and _is_deep_agent(profile) else _MESSAGES_FIX


def subagent_fix(profile: ThreadProfile, group: str) -> str | None:
    return _SUBAGENT_FIX if profile.builders.get(group) in (_AGENT, _DEEP_AGENT) else None


def bulk_of(channel: ChannelProfile) -> tuple[str, str] | None:
    """The tool whose results are most of what a conversation ever held, and a sentence that says so."""
    tool, sizes = max(channel.tool_results.items(), key=lambda item: sum(item[1].values()), default=("", {}))
    total = sum(sizes.values())
    if not sizes or total < (sum(point.size for point in channel.changes) - channel.kept_bytes) / 2:
        return None
    each = f"about {format_size(total // len(sizes))} each" if len(sizes) > 1 else format_size(total)
    return tool, f" Most of its content is {count(len(sizes), 'result')} of the tool '{tool}', {each}."


def group_title(profile: ThreadProfile, group: str) -> str:
    thread, runs = profile.thread, profile.runs[group]
    if not all(map(thread.subagent, runs)):
        return f"the subgraph '{group}'"
    names = sorted({graph_name(thread, ns) for ns in runs})
    return f"the subagent{'s' * (len(names) > 1)} {listing(names)}"


def _is_deep_agent(profile: ThreadProfile) -> bool:
    return _DEEP_AGENT in profile.builders.values()
