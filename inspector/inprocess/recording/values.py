"""The table lgi_values, which holds each distinct value once."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

from langchain_core.messages import BaseMessage

from .encoding import Blob, Encoder
from .file import RecordingFile
from .format import LIST

_IDS_KEPT = 2000
_USUAL_RUN, _LONGEST_RUN = 16, 64


def json_blob(data: object) -> Blob:
    return Blob("json", json.dumps(data, ensure_ascii=False, default=lambda _: None).encode("utf-8", "replace"))


def sealed(blob: Blob, cipher: Any) -> Blob:
    """What the program's saver encrypts is encrypted in the recording too."""
    if cipher is None:
        return blob
    name, data = cipher.encrypt(blob.data)
    return Blob(f"{blob.type}+{name}", data)


class Values:
    """Every method gives a row's id, and is called inside a transaction."""

    def __init__(self, file: RecordingFile, encoder: Encoder) -> None:
        self._file, self._encoder = file, encoder
        self._ids: dict[tuple[bytes, int], int] = {}
        # So that the digest of an encrypted value cannot confirm a guess at it.
        self._key = os.urandom(16)

    def store(self, blob: Blob, cipher: Any = None) -> int:
        key = b"" if cipher is None else self._key
        digest = blake2b(blob.data, digest_size=16, key=key, person=blob.type.encode()).digest()
        found = self._ids.get((digest, self._file.rollbacks))
        if found is None:
            connection = self._file.connect()
            row = connection.execute("SELECT value_id FROM lgi_values WHERE digest = ?", (digest,)).fetchone()
            query = "INSERT INTO lgi_values (digest, type, value) VALUES (?, ?, ?)"
            found = row[0] if row else connection.execute(query, (digest, *sealed(blob, cipher))).lastrowid
            assert found is not None
            if len(self._ids) >= _IDS_KEPT:
                self._ids.clear()
            self._ids[digest, self._file.rollbacks] = found
        return found

    def json(self, data: object, cipher: Any = None) -> int | None:
        return None if data is None else self.store(json_blob(data), cipher)

    def messages(self, messages: Sequence[Any], cipher: Any) -> int:
        """A tree of lists, cut where the ids say. Two prompts share every list but those around what differs."""
        ids = [self._message(message, cipher) for message in messages]
        while len(ids) > _USUAL_RUN:
            ids = [self._list(run) for run in _runs(ids)]
        return self._list(ids)

    def _message(self, message: Any, cipher: Any) -> int:
        known = self._encoder.known(message) if BaseMessage in type(message).__mro__ else None
        if known is None:
            return self.store(self._encoder.blob(message), cipher)
        terms = (cipher is None, self._file.rollbacks)
        if known.stored_as is None or known.stored_as[0] != terms:
            known.stored_as = (terms, self.store(self._encoder.blob(known.ext), cipher))
        return int(known.stored_as[1])

    def _list(self, ids: list[int]) -> int:
        return self.store(Blob(LIST, str(ids).replace(" ", "").encode()))


def _runs(ids: list[int]) -> list[list[int]]:
    runs: list[list[int]] = [[]]
    for each in ids:
        run = runs[-1]
        run.append(each)
        if len(run) == _LONGEST_RUN or (len(run) > 1 and (each * 2654435761 >> 16) % _USUAL_RUN == 0):
            runs.append([])
    return runs if runs[-1] else runs[:-1]
