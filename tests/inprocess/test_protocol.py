import json
from dataclasses import asdict, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.inprocess import protocol
from inspector.inprocess.protocol import (
    AnyRequest,
    Describe,
    Event,
    Load,
    Malformed,
    Prepare,
    Replied,
    Request,
    Resume,
    Shape,
    decode_event,
    decode_request,
    encode,
)

REQUESTS, EVENTS = get_args(AnyRequest), get_args(Event)
TEXTS = st.text('a"\\\n\0é\u2028😀\ud800', max_size=4)
USERS_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=4,
)
few = settings(max_examples=25)


def values_of(kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return st.one_of(*map(values_of, arguments))
    if origin is dict:
        return st.dictionaries(TEXTS, values_of(arguments[1]), max_size=2)
    if origin:
        return st.lists(values_of(arguments[0]), max_size=2).map(origin)
    if is_dataclass(kind) or hasattr(kind, "_fields"):
        return st.builds(kind, **{name: values_of(field) for name, field in get_type_hints(kind).items()})
    return USERS_JSON if kind is Any else TEXTS if kind is str else st.from_type(kind)


def assert_same(read, written):
    """By repr, since `==` takes a tuple for a NamedTuple and 1 for True, and no NaN for another."""
    assert repr(read) == repr(written)


@pytest.mark.parametrize("kind", [*REQUESTS, *EVENTS])
@few
@given(data=st.data())
def test_a_message_is_one_line_and_reads_back_as_it_was(kind, data):
    message = data.draw(values_of(kind))
    (line,) = encode(message).splitlines()
    assert_same((decode_event if kind in EVENTS else decode_request)(line), message)


@pytest.mark.parametrize("kind", REQUESTS)
@few
@given(data=st.data())
def test_a_reply_reads_back_as_the_type_that_its_request_names(kind, data):
    request, value = data.draw(values_of(kind)), data.draw(values_of(kind.reply_type()))
    assert_same(request.result(decode_event(encode(request.reply(value)))), value)


def test_every_request_is_listed():
    assert {kind for kind in Request.__subclasses__() if kind.__module__ == protocol.__name__} == set(REQUESTS)


@few
@given(request=values_of(Prepare))
def test_a_plan_needs_each_field_and_checks_all_but_the_users_own(request):
    plan = json.loads(encode(request))["Prepare"]["plan"]

    def read(changed):
        return decode_request(json.dumps({"Prepare": {"database": "a", "plan": changed, "offline": None}}).encode())

    for name in plan:
        with pytest.raises(Malformed, match=f"Prepare.plan lacks '{name}'"):
            read({key: value for key, value in plan.items() if key != name})
        if name != "context":
            with pytest.raises(Malformed, match=f"Prepare.plan.{name} is a number, and should be"):
                read({**plan, name: 0.5})


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b"{", "the line is not JSON"),
        (b"\xff", "the line is not JSON"),
        pytest.param(b"[" * 100_000, "the line is not JSON", id="deep"),
        (b"[1]", "not an object with one key"),
        (b'{"Describe": {}, "Release": {}}', "not an object with one key"),
        (b'{"Dance": {}}', "'Dance' is none of Load, Describe"),
        (b'{"Replied": {"value": null}}', "'Replied' is none of"),
        (b'{"Describe": null}', "Describe is null, and should be an object"),
        (b'{"Describe": {"draws": true, "deep": true}}', "Describe has no field 'deep'"),
        (b'{"Resume": {"answer": null}}', "Resume lacks 'database'"),
        pytest.param(encode(Load("a:b", ["a", 1])), "Load.import_paths[1] is an integer", id="item"),
        (b'{"Resume": {"database": "a", "answer": "sk-secret"}}', "answer is a text, and should be a list or null"),
        (b'{"Resume": {"database": "a", "answer": [[""], "t", 0, 1]}}', "answer.place should have 2 items, and has 1"),
        (b'{"Resume": {"database": "a", "answer": [["", "c"], "t", true, 1]}}', "question is true or false"),
    ],
)
def test_a_wrong_request_is_named_by_its_faulty_part_and_never_by_its_value(line, fault):
    with pytest.raises(Malformed) as raised:
        decode_request(line)
    assert fault in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("asked", "value", "fault"),
    [
        (Load("a:b", []), {}, "Load.reply is an object, and should be null"),
        (Resume("a", None), [None, "no", [], False, None], "Resume.reply.has_stopped is a text"),
        (Describe(), {"": {**asdict(Shape([], [], {})), "edges": [["a", 1, True]]}}, "reply[''].edges[0].target is an"),
    ],
)
def test_a_reply_of_another_type_is_refused(asked, value, fault):
    with pytest.raises(Malformed) as raised:
        asked.result(Replied(value))
    assert fault in str(raised.value)
