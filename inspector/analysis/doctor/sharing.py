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


def results_of(split: Split, database: Database, rules: list[str]) -> Generator[PartResult, None, None]:
    setup = msgspec.msgpack.encode((split.db, split.schema, rules))
    here = _examining(database, rules) if split.is_local else None
    with closing(shared_out(examiner, setup, split.parts, split.processes, here)) as replies:
        yield from (msgspec.msgpack.decode(reply, type=PartResult) for reply in replies)


def examiner(setup: bytes) -> Callable[[bytes], bytes]:
    db, schema, rules = msgspec.msgpack.decode(setup)
    return _examining(Database(open_store(db, schema)), rules)


def _examining(database: Database, rules: list[str]) -> Callable[[bytes], bytes]:
    doctor = Doctor(database, rules=[rule for rule in WITH_RECOVERED if rule.name in rules])
    return lambda part: msgspec.msgpack.encode(doctor.examine_part(part))
