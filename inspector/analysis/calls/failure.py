"""An error, with its traceback if a recording has one."""

import msgspec
from msgspec import Struct

from inspector.codec.plain import to_plain
from inspector.codec.value import Opaque, Value


class Frame(Struct, frozen=True):
    file: str
    line: int | None
    function: str
    code: str
    is_library: bool


class Failure(Struct, frozen=True):
    message: str
    type: str = ""
    # As Python prints it, with the errors that led to it.
    traceback: str | None = None
    # Outermost first.
    frames: list[Frame] = []

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.type, self.message)))

    @property
    def culprit(self) -> Frame | None:
        """The last line of the program's own code that ran, or else the line that raised."""
        frames = [frame for frame in self.frames if not frame.is_library] or self.frames
        return frames[-1] if frames else None


def failure_in(value: Value) -> Failure:
    """Of an `error_value`."""
    if isinstance(shape := value.shape, Opaque):
        return Failure(f"<the recorded error cannot be read: {shape.reason or shape.type_name}>")
    try:
        return msgspec.convert(to_plain(value), Failure)
    except msgspec.ValidationError as error:
        return Failure(f"<the recorded error cannot be read: {error}>")
