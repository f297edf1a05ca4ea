from typing import Annotated, TypedDict

import pytest
from make_corpus import chain

from inspector import Inspector, InspectorError
from tests.helpers import CORPUS, id_of_step, on, saver_at, sql, write_values
from tests.releases import delta_channel


@pytest.fixture
def grows(db, monkeypatch):
    monkeypatch.chdir(db.parent)
    return write_values(db, "x" * 100, "x" * 2000, "x" * 3000)


def exceeded(result):
    assert result.status == 1
    return [(f["rule"], f["thread_id"], f["step"], f["path"]) for f in result.json if f["severity"] == "error"]


@pytest.mark.parametrize(
    ("flag", "size", "step"),
    [
        ("max-checkpoint", "2 KiB", 2),
        ("max-channel", "value=2k", 2),
        ("max-channel", "*=2.5kB", 3),
        ("max-thread", "12000", 3),
    ],
)
def test_exit_1_names_the_thread_step_and_channel(grows, lgi, flag, size, step):
    assert exceeded(lgi("audit", grows, f"--{flag}", size, "--json")) == [(flag, "t", step, "value")]
    said = lgi("audit", grows, f"--{flag}", size).out
    assert all(words in said for words in ("thread 't'", f"step {step}", "'value'"))


def test_a_size_equal_to_its_budget_is_within_it(grows, lgi):
    assert lgi("audit", grows, "--max-channel", "value=3003").out.endswith("Every budget is met.\n")
    assert "3,003 B, over its budget of 3,002 B" in lgi("audit", grows, "--max-channel", "value=3002").out


def test_advice_alone_does_not_fail(demo, lgi):
    result = lgi("audit", demo, "--max-thread", "2MB", "--json")
    assert (result.status, len(result.json)) == (0, 2)
    assert result.json[0].keys() >= {"rule", "severity", "thread_id", "checkpoint_id", "message", "fix"}


def test_a_mistyped_channel_is_pointed_out(grows, lgi):
    assert "Did you mean 'value'" in lgi("audit", grows, "--max-channel", "valeu=1k").out


def test_a_delta_channel_counts_as_rebuilt(lgi):
    result = lgi("audit", CORPUS / "data/langgraph-1.3.6.sqlite", "--max-channel", "files=100", "--json")
    assert [entry[:2] for entry in exceeded(result)] == [("max-channel", "deep_agent")]
    assert "inferred" in result.json[0]["message"]


def test_a_row_that_cannot_be_checked_does_not_pass(grows, lgi):
    sql(grows, "UPDATE checkpoints SET type = 'msgpack+aes' WHERE checkpoint_id = ?", id_of_step(grows, 3))
    assert exceeded(lgi("audit", grows, "--max-channel", "value=2500", "--json")) == [("max-channel", "t", 3, None)]


@pytest.mark.parametrize(
    "saved",
    [
        b'[tool.lgi.max-channel]\nvalue = "2 kB"',
        b"[tool.lgi]\nmax_channel = { value = 2_000 }",
        b'[tool.lgi]\nmax-channel = ["value = 2k"]',
        b'\xef\xbb\xbf[tool.lgi]\r\n# caf\xe9\r\nmax-channel.value = "2KB"\r\n',
        '[tool.lgi]\nmax-channel = "value=2k"'.encode("utf-16"),
        '\ufeff[tool.lgi]\r\nmax-channel = "value=2k"'.encode("utf-16-be"),
        '[tool.lgi]\r# café\rmax-channel = "value=2k"'.encode("cp1252"),
    ],
)
def test_budgets_in_pyproject(grows, lgi, monkeypatch, saved):
    (grows.parent / "pyproject.toml").write_bytes(saved)
    (grows.parent / "member").mkdir()
    (grows.parent / "member/pyproject.toml").write_text("not even [toml")
    monkeypatch.chdir("member")
    assert exceeded(lgi("audit", grows, "--json")) == [("max-channel", "t", 2, "value")]
    assert lgi("audit", grows, "--max-channel", "value=1MB").status == 0


@pytest.mark.parametrize(
    ("saved", "advice"),
    [
        ('max-checkpiont = "2MB"', "Did you mean 'max-checkpoint'"),
        ("max-thread = 2MB", "needs quotes"),
        ('max-thread = "big"', "max-thread: 'big' is not a size"),
        ("max-thread = true", "not a size"),
        ("max-thread = -5", "not a size"),
        ("max-thread = 1.5", "not a size"),
        ("max-thread = 1\nmax_thread = 2", "given twice"),
        ('max-channel = "2MB"', "NAME=SIZE"),
    ],
)
def test_a_bad_budget_says_where_and_why(grows, lgi, saved, advice):
    (grows.parent / "ci.toml").write_text(f"[tool.lgi]\n{saved}")
    lgi("audit", grows, "--config", "ci.toml").refused("ci.toml", advice)


def test_bad_flags(grows, lgi):
    lgi("audit", grows, "--max-channel", "2MB").refused("NAME=SIZE")
    lgi("audit", grows, "--max-thread", "1,5MB").refused("two ways")
    lgi("audit", grows, "--config", "none.toml").refused("Cannot read")


def test_the_same_check_for_pytest(grows):
    inspector = Inspector(grows)
    inspector.assert_within_budget(max_checkpoint="1MB", max_channel={"value": 4000})
    with pytest.raises(AssertionError, match="thread 't', at step 3, the channel 'value'"):
        inspector.assert_within_budget(max_channel={"value": "2.5k"})
    with pytest.raises(InspectorError, match="no budget"):
        inspector.assert_within_budget()
    with pytest.warns(UserWarning, match="checks nothing"):
        inspector.assert_within_budget(max_channel={"absent": 1})


def test_a_threads_largest_channel_counts_its_write_rows(db, lgi):
    class State(TypedDict):
        log: Annotated[list, delta_channel(lambda log, writes: sum(writes, log))]
        note: str

    with saver_at(db) as saver:
        graph = chain(State, add=lambda _: {"log": ["x" * 9000], "note": "y" * 500}).compile(checkpointer=saver)
        graph.invoke({}, on("t"))
    assert exceeded(lgi("audit", db, "--max-thread", "5k", "--json")) == [("max-thread", "t", 0, "log")]
