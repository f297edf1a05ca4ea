"""What a stored constructor call stands for. The class it names is only ever compared as text."""

from collections.abc import Callable
from datetime import date, time, timedelta, timezone

from msgspec import Raw

from inspector.codec.value import Built, Fields, Items, Opaque, Primitive, Scalar, Shape, Value, built

_MESSAGE_TYPES = {
    "HumanMessage": "human",
    "AIMessage": "ai",
    "SystemMessage": "system",
    "ToolMessage": "tool",
    "FunctionMessage": "function",
    "ChatMessage": "chat",
    "RemoveMessage": "remove",
}
_SETS = frozenset({"builtins.set", "builtins.frozenset", "Set"})


def named_object(type_name: str, fields: dict[str, Value]) -> Shape:
    """An object stored by its fields."""
    if type_name == "datetime.time":
        return Scalar(_time(fields), type_name)
    role = _MESSAGE_TYPES.get(type_name.rpartition(".")[2].removesuffix("Chunk"))
    if role is not None and type_name.startswith("langchain"):
        # JS leaves out `type`, chunks store their class name in it, and old releases leave out an empty id.
        stored_type = fields.get("type")
        if stored_type is None or stored_type.text != role:
            fields["type"] = Built(Scalar(role), 0 if stored_type is None else stored_type.size)
        if "content" not in fields:
            fields["content"] = built("")
        if "id" not in fields:
            fields["id"] = built(None)
    return Fields(fields, type_name)


def called_object(type_name: str, args: list[Value]) -> Shape:
    """An object stored as its constructor's positional arguments."""
    if text_form := _TEXT_FORMS.get("pathlib" if type_name.startswith("pathlib.") else type_name):
        return Scalar(text_form([arg.primitive for arg in args], args), type_name)
    if type_name in _SETS:
        # A set's stored order changes from one process to the next.
        return Items(sorted(_items(args[0]), key=set_order), type_name)
    if type_name == "Map":
        return Fields(text_keys([(pair.items[0], pair.items[1]) for pair in _items(args[0])]), type_name)
    if type_name in ("builtins.bytes", "builtins.bytearray"):
        return Opaque("bytes", Raw(bytes.fromhex(args[0].text or "")))
    if type_name == "Uint8Array":
        return Opaque("bytes", Raw(bytes(_integers([item.primitive for item in _items(args[0])]))))
    if type_name.startswith("langgraph.") and type_name.endswith(".Send"):
        return Fields(dict(zip(("node", "arg", "timeout"), args, strict=False)), type_name)
    if len(args) == 1:  # an enum, a datetime, a decimal, a deque, an address
        inner = args[0].shape
        if isinstance(inner, Scalar):
            return Scalar(inner.value, type_name)
        if isinstance(inner, Items):
            return Items(inner.items, type_name)
    return Fields({"args": Built(Items(args))}, type_name)


def text_keys(pairs: list[tuple[Value, Value]]) -> dict[str, Value]:
    """A map whose keys are not all text. Keys that would read the same, as 1 and "1" do, are numbered."""
    fields: dict[str, Value] = {}
    uses: dict[str, int] = {}
    for key, value in pairs:
        name = text = _key_text(key)
        while name in fields:
            uses[text] = uses.get(text, 1) + 1
            name = f"{text} ({uses[text]})"
        fields[name] = value
    return fields


def _key_text(key: Value, quoted: bool = False) -> str:
    shape = key.shape
    if isinstance(shape, Scalar):
        return repr(shape.value) if quoted else str(shape.value)
    if isinstance(shape, Opaque):
        return repr(bytes(shape.data))
    parts = [_key_text(part, quoted=True) for part in (*key.items, *key.fields.values())]
    return f"({', '.join(parts)}{',' if len(parts) == 1 else ''})"


def set_order(item: Value) -> tuple[int, float, str | bytes]:
    primitive = item.primitive
    if isinstance(primitive, str):
        return 1, 0, primitive
    return (2, 0, item.digest) if primitive is None else (0, primitive, "")


def _items(value: Value) -> list[Value]:
    if not isinstance(value.shape, Items):
        raise TypeError("expected a list")
    return value.items


def _integers(primitives: list[Primitive]) -> list[int]:
    numbers = [primitive for primitive in primitives if isinstance(primitive, int)]
    if len(numbers) != len(primitives):
        raise TypeError("expected integers")
    return numbers


def _uuid(primitives: list[Primitive], _args: list[Value]) -> str:
    digits = str(primitives[0]).replace("-", "")
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def _timedelta(primitives: list[Primitive], _args: list[Value]) -> str:
    return str(timedelta(*_integers(primitives)))


def _timezone(primitives: list[Primitive], args: list[Value]) -> str:
    offset = args[0].text or ""
    days, _, clock = offset.rpartition(", ")
    hours, minutes, seconds = map(float, clock.split(":"))
    whole_days = int(days.split()[0]) if days else 0
    return str(timezone(timedelta(days=whole_days, hours=hours, minutes=minutes, seconds=seconds)))


def _time(fields: dict[str, Value]) -> str:
    hour, minute, second, microsecond = _integers(
        [fields[name].primitive for name in ("hour", "minute", "second", "microsecond")]
    )
    zone = fields["tzinfo"].text if "tzinfo" in fields else None
    return time(hour, minute, second, microsecond).isoformat() + (f" {zone}" if zone else "")


def _path(primitives: list[Primitive], _args: list[Value]) -> str:
    parts = [str(part) for part in primitives]
    if parts and parts[0].endswith(("/", "\\")):
        return parts[0] + parts[0][-1].join(parts[1:])
    return "/".join(parts) or "."


_TEXT_FORMS: dict[str, Callable[[list[Primitive], list[Value]], str]] = {
    "uuid.UUID": _uuid,
    "datetime.date": lambda primitives, _: date(*_integers(primitives)).isoformat(),
    "datetime.timedelta": _timedelta,
    "datetime.timezone": _timezone,
    "pathlib": _path,
    "re.compile": lambda primitives, _: str(primitives[0]),
    "RegExp": lambda primitives, _: f"/{primitives[0]}/{primitives[1]}",
}
