"""One model's prices."""

from typing import NamedTuple

from inspector.codec.billing import Billed


class Rates(NamedTuple):
    """US dollars for a million tokens. Cached tokens with no price of their own cost what other input does."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None
    # Dollars for each call.
    request: float = 0

    def cost(self, billed: Billed) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        hour = write if self.cache_write_1h is None else self.cache_write_1h
        millionths = (
            (billed.input_tokens - billed.cache_read_tokens - billed.cache_write_tokens) * self.input
            + billed.cache_read_tokens * read
            + (billed.cache_write_tokens - billed.cache_write_1h_tokens) * write
            + billed.cache_write_1h_tokens * hour
            + billed.output_tokens * self.output
        )
        return millionths / 1e6 + self.request
