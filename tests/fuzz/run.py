"""Fuzzes one target with atheris, starting from the corpus's blobs.

    PYTHONPATH=tests/corpus python -m tests.fuzz.run decoder|paths [SECONDS]

An input that fails is saved in the current folder as crash-*. Add it to test_found.py once it is fixed.
"""

import pickle
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["inspector"]):
    from tests.codec.test_pickles import SAME
    from tests.fuzz import targets

_LONGEST_INPUT = 3000
_PATHS = ["a[0].b[-1]", "$.a['0']", '.a.0["b\\n"]', "a[*].b"]


def blobs():
    for path in sorted((Path(__file__).parent.parent / "corpus").rglob("*.sqlite")):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
            rows = connection.execute("SELECT CAST(checkpoint AS BLOB), CAST(metadata AS BLOB) FROM checkpoints")
            for checkpoint, metadata in rows:
                yield bytes([checkpoint.startswith(b"{")]) + checkpoint + targets.SEPARATOR + metadata
                tag = "json" if checkpoint.startswith(b"{") else "msgpack"
                for value in targets.read_body(targets.read_blob(tag, checkpoint)).channels.values():
                    yield bytes([tag == "json"]) + targets.SEPARATOR.join([bytes(value.raw)] * 2)
    for value in SAME:
        for protocol in (2, 4):
            yield b"\x03" + targets.SEPARATOR.join([pickle.dumps(value, protocol)] * 2)


if __name__ == "__main__":
    name, seconds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 120
    seeds = set(blobs()) if name == "decoder" else map(str.encode, _PATHS)
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Path(folder, str(number)).write_bytes(seed)
        options = [f"-max_total_time={seconds}", f"-max_len={_LONGEST_INPUT}", "-timeout=10", "-rss_limit_mb=1000"]
        atheris.Setup([sys.argv[0], *options, folder], getattr(targets, name))
        atheris.Fuzz()
