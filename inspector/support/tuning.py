"""How lgi's own processes use memory. As a library, it leaves the host's settings alone."""

import gc

# Reading makes many small objects and almost no cycles, so the default collector mostly wastes time.
GC_THRESHOLDS = (300_000, 20, 50)
_LASTING_GC_THRESHOLDS = (50_000, 20, 50)
_KEPT_BYTES = 8_000_000


def tune_for_reading() -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    # Once it has freed a block this large, glibc keeps smaller ones, and the next blob needs no fresh pages.
    bytes(_KEPT_BYTES)


def tune_for_staying() -> None:
    """For a process that may run for hours, and would pile up what a short one can afford to keep."""
    gc.set_threshold(*_LASTING_GC_THRESHOLDS)
