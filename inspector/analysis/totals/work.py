"""What is counted."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.codec.billing import Billed

# A run is one call of the graph: with a new input, or to resume it. A task is one run of a node.
Kind: TypeAlias = Literal["run", "task", "model", "tool"]


class Work(Struct, gc=False):
    kind: Kind
    # When it started, or when its step did.
    time: float | None
    seconds: float | None
    failed: bool = False
    # With the subgraphs that it is in, as in `team|sign_off`.
    node: str | None = None
    # The tool that was called, or inside which a model was.
    tool: str | None = None
    model: str | None = None
    # None if a model's reply reports no tokens.
    billed: Billed | None = None
