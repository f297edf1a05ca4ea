"""What a pickled call stands for, in the form in which LangGraph's msgpack would hold the same object."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, NamedTuple
from uuid import UUID

from inspector.codec.pickles.parts import Call, Latin1, Name, Pairs, fields_of

ONE_ARGUMENT, ARGUMENTS, NAMED = 0, 1, 2
_MAKERS = {("copyreg", name) for name in ("__newobj__", "__newobj_ex__", "_reconstructor")}
_SEQUENCES = ("set", "frozenset", "deque")


class Extension(NamedTuple):
    code: int
    name: Name
    body: Any


def meaning_of(call: Call) -> Any:
    """An `Extension`, or a plain part."""
    name, args = _named(call.target), call.args
    if name in _MAKERS and args:
        name, args = _named(args[0]), args[1:] if name.name == "__newobj__" else ()
    if known := _KNOWN.get((name.module.partition(".")[0], name.name)):
        with suppress(TypeError, ValueError, LookupError, OverflowError, AttributeError):
            return known(name, args, call.state)
    attributes = _attributes(call.state)
    if name.name in _SEQUENCES and name.module in ("builtins", "collections"):
        return Extension(ONE_ARGUMENT, name, call.items or (args[0] if args and type(args[0]) is list else []))
    if not attributes and (call.entries is not None or name.name in ("defaultdict", "OrderedDict")):
        return call.entries or Pairs()
    # An enum or a Decimal shows as its one argument. An error, or a function's result, would be lost behind it.
    is_telling = name.name.endswith(("Error", "Exception")) or (name.name.islower() and name.module != "datetime")
    if not attributes and call.entries is None and not (is_telling and args):
        return Extension(ARGUMENTS, name, list(args)) if call.items is None else call.items
    for label, part in (("args", args), ("items", call.items), ("entries", call.entries)):
        attributes += (label, part) if part else ()
    return Extension(NAMED, name, attributes)


def text_of(part: Any) -> str | None:
    """Of a text, a UUID, a time or the like."""
    meaning = meaning_of(part) if type(part) is Call else part
    text = meaning.body if type(meaning) is Extension else meaning
    return text if type(text) is str else None


def _named(target: Any) -> Name:
    if type(target) is Name:
        return target
    match target:
        case Call(Name("builtins", "getattr"), (Name(module, owner), str(_))):
            return Name(module, owner)  # one of a class's methods makes it
    return Name("builtins", "object")


def _attributes(state: Any) -> Pairs:
    """From a `__dict__`, slots, pydantic's state, or whatever else `__getstate__` gave."""
    if type(state) is Pairs:
        fields = fields_of(state)
        if type(own := fields.get("__dict__")) is Pairs:
            extra = fields.get("__pydantic_extra__")
            return Pairs([*own, *(extra if type(extra) is Pairs else ())])
        return Pairs(state)
    if type(state) is tuple and len(state) == 2 and all(part is None or type(part) is Pairs for part in state):
        return Pairs([*(state[0] or ()), *(state[1] or ())])
    return Pairs() if state is None else Pairs(["state", state])


def _packed(part: Any) -> bytes:
    if type(part) not in (bytes, Latin1):
        raise TypeError
    return bytes(part)


def _zone(part: Any) -> timezone | None:
    """A zone with a name has no offset without the zone's rules."""
    match part:
        case Call(Name("datetime", "timezone"), (Call(Name("datetime", "timedelta"), offset), *_)):
            return timezone(timedelta(*offset[:3]))
        case Call(Name("pytz", "_UTC") | Name("dateutil.tz.tz", "tzutc")):
            return timezone(timedelta())
        case Call(Name(_, "TzInfo"), (int(seconds),)):
            return timezone(timedelta(seconds=seconds))
    return None


def _moment(kind: type[datetime] | type[time]) -> Callable[..., Extension]:
    def meaning(name: Name, args: tuple[Any, ...], _state: Any) -> Extension:
        zone = args[1] if len(args) > 1 else None
        # These classes take their own pickled bytes as a first argument.
        text = kind(_packed(args[0]), _zone(zone)).isoformat()  # type: ignore[arg-type, call-arg]
        if type(zone) is Call and _zone(zone) is None:
            text += f" {next((part for part in zone.args[:2] if type(part) is str), 'in a zone of its own')}"
        return Extension(ONE_ARGUMENT, name, text)

    return meaning


def _date(name: Name, args: tuple[Any, ...], _state: Any) -> Extension:
    day = date(_packed(args[0]))  # type: ignore[call-arg, arg-type]
    return Extension(ARGUMENTS, name, [day.year, day.month, day.day])


def _uuid(name: Name, _args: tuple[Any, ...], state: Any) -> Extension:
    return Extension(ONE_ARGUMENT, name, str(UUID(int=fields_of(state)["int"])))


def _send(name: Name, _args: tuple[Any, ...], state: Any) -> Extension:
    fields = fields_of(Pairs(state[1][:8]))
    return Extension(ARGUMENTS, name, [fields["node"], fields["arg"]])


# By a class's top package and its name.
_KNOWN: dict[tuple[str, str], Callable[[Name, tuple[Any, ...], Any], Any]] = {
    ("datetime", "datetime"): _moment(datetime),
    ("datetime", "time"): _moment(time),
    ("datetime", "date"): _date,
    ("uuid", "UUID"): _uuid,
    ("builtins", "bytearray"): lambda _, args, __: _packed(args[0]) if args else b"",
    ("re", "_compile"): lambda _, args, __: Extension(ARGUMENTS, Name("re", "compile"), list(args)),
    ("langgraph", "Send"): _send,
    ("langgraph", "_DeltaSnapshot"): lambda _, args, __: args[0],
}
