"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from inspector.support.errors import InspectorError
from inspector.support.scratch import scratch_folder

_SIDE_FILES = ("-wal", "-shm", "-journal")


@contextmanager
def new_file(
    path: str, replace: bool = False, advice: str = "Choose another name, or remove it first."
) -> Iterator[str]:
    """Yield a scratch path beside `path`. It takes that name only if the block ends without an error."""
    path = os.path.expanduser(path)
    folder = os.path.dirname(os.path.abspath(path))
    if os.path.isdir(path) or not os.path.basename(path):
        raise InspectorError(f"'{path}' is not a file name. Give the name of a new file.")
    if os.path.lexists(path) and not replace:
        raise InspectorError(f"{path} already exists. {advice}")
    # SQLite would apply another database's leftover log to the new file.
    if leftover := next((path + suffix for suffix in _SIDE_FILES if _size(path + suffix)), None):
        raise InspectorError(f"{leftover} is in the way: a database of that name is in use. Choose another name.")
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_folder(folder, ".lgi-partial-"))
        except OSError as error:
            raise InspectorError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from None
        partial = os.path.join(scratch.path, "partial")
        yield partial
        with open(partial, "rb+") as written:
            os.fsync(written.fileno())
        _publish(partial, path, replace)


def _publish(partial: str, path: str, replace: bool) -> None:
    if not replace:
        try:
            os.link(partial, path)  # unlike a rename, this fails if the name was taken meanwhile
        except OSError:
            if os.path.lexists(path):
                raise InspectorError(f"{path} was created meanwhile. Choose another name.") from None
        else:
            return
    os.replace(partial, path)


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
