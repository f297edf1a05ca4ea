"""The doctor's round of a large database, shared among a few processes."""

from collections.abc import Callable, Generator
from contextlib import closing

import msgspec

from inspector.analysis.doctor.rules import WITH_RECOVERED
from inspector.analysis.doctor.run import Doctor, PartResult
from inspector.history.database import Database
from inspector.store.opening import open_store
from inspector.store.sweep import Split
from inspector.support.workers import shared_out

# Each waits for the server part of the time, and takes some 70 MB.
_PROCESSES = 3


def results_of(split: Split, rules: list[str]) -> Generator[PartResult, None, None]:
    setup = msgspec.msgpack.encode((split.db, split.schema, rules))
    with closing(shared_out(examiner, setup, split.parts, _PROCESSES)) as replies:
        yield from (msgspec.msgpack.decode(reply, type=PartResult) for reply in replies)


def examiner(setup: bytes) -> Callable[[bytes], bytes]:
    db, schema, rules = msgspec.msgpack.decode(setup)
    chosen = [rule for rule in WITH_RECOVERED if rule.name in rules]
    doctor = Doctor(Database(open_store(db, schema)), rules=chosen)
    return lambda part: msgspec.msgpack.encode(doctor.examine_part(part))
