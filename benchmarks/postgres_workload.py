"""Many short threads in Postgres. LangGraph writes twenty, and the server copies those under new ids and times."""

import hashlib
import multiprocessing
import uuid
from contextlib import suppress

from inspector.support.times import iso_time, time_of_id

ORIGINALS = 20
STEPS = 10
TENANTS = 51
USERS = 4999
# The first eight digits of an id count periods of 27 seconds, so each copy is that much newer than the last.
_NEW_ID = "to_hex(x'1ef00000'::int + n) || substr({}, 9)"
_NEW_TIME = (
    "(checkpoint ->> 'ts')::timestamptz"
    " + (x'1ef00000'::int + n - ('x' || left(checkpoint_id, 8))::bit(32)::int) * interval '26.8435456 s'"
)
_NEW_THREAD = "md5(n::text)::uuid::text"
_METADATA = f"jsonb_build_object('tenant', 'tenant-' || mod(n, {TENANTS}), 'user_id', mod(n, {USERS}))"


def thread_id(number):
    return str(uuid.UUID(hashlib.md5(str(number).encode()).hexdigest()))


def start_of(number):
    """The time from which that thread and the later ones were written."""
    return iso_time(time_of_id(f"{0x1EF00000 + number:x}-0000-6000-8000-000000000000"))


def fill(server, database, threads):
    """In another process: a command's peak memory counts its parent's, so the benchmark must not import LangGraph."""
    with multiprocessing.Pool(1) as pool:
        pool.apply(_fill, (server, database, threads))


def _fill(server, database, threads):
    from langgraph.checkpoint.postgres import PostgresSaver

    server.create(database)
    with PostgresSaver.from_conn_string(server.url(database)) as saver:
        saver.setup()
        for number in range(ORIGINALS):
            _write_original(saver, number)
    new_id, new_parent = _NEW_ID.format("checkpoint_id"), _NEW_ID.format("parent_checkpoint_id")
    body = f"checkpoint || jsonb_build_object('id', {new_id}, 'ts', {_NEW_TIME})"
    copied = {
        "checkpoints": f"{new_id}, {new_parent}, type, {body}, metadata || {_METADATA}",
        "checkpoint_blobs": "channel, version, type, blob",
        "checkpoint_writes": f"{new_id}, task_id, idx, channel, type, blob, task_path",
    }
    for table, columns in copied.items():
        server.sql(
            database,
            f"""CREATE TEMPORARY TABLE original AS SELECT * FROM {table}; TRUNCATE {table};
            INSERT INTO {table} SELECT copy.* FROM generate_series(1, {threads}) n, LATERAL (
                SELECT {_NEW_THREAD}, checkpoint_ns, {columns} FROM original
                WHERE thread_id = mod(n, {ORIGINALS})::text OFFSET 0) copy""",
        )
    server.sql(database, "VACUUM ANALYZE")
    server.sql(database, "CHECKPOINT")


def _write_original(saver, number):
    """Within one period, or the copies' steps would be out of order."""
    config = {"configurable": {"thread_id": str(number)}}
    while len({saved.checkpoint["id"][:8] for saved in saver.list(config)}) != 1:
        saver.delete_thread(str(number))
        with suppress(TimeoutError):
            _graph(saver, fails=number == 7).invoke({"messages": [("user", f"Where is order {number}?")]}, config)


def _graph(saver, fails):
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph

    def reply(state):
        if fails and len(state["messages"]) == STEPS - 1:
            raise TimeoutError("the model did not answer")
        return {"messages": [AIMessage(f"Looking, attempt {len(state['messages'])}.")]}

    builder = StateGraph(MessagesState)
    builder.add_node("reply", reply)
    builder.add_edge(START, "reply")
    last = STEPS if fails else STEPS - 1
    builder.add_conditional_edges("reply", lambda state: "reply" if len(state["messages"]) < last else "__end__")
    return builder.compile(checkpointer=saver)
