"""What a recording knows of how to run a step again, and what it has to ask first. No code is loaded here."""

from typing import NamedTuple

from inspector.api.views import StepView
from inspector.replay.recorded import UntrustedCode, recorded_run
from inspector.replay.withheld import ValuesNeeded, Withheld, withheld_in

__all__ = ["RecordedCode", "UntrustedCode", "ValuesNeeded", "Withheld", "recorded_code"]


class RecordedCode(NamedTuple):
    spec: str | None
    why_no_spec: str
    # None unless the file is trusted.
    python: str | None
    withheld: list[Withheld]

    @property
    def can_load_unasked(self) -> bool:
        return bool(self.spec and self.python)


def recorded_code(step: StepView) -> RecordedCode | None:
    """None for a thread that was not recorded."""
    run = recorded_run(step.thread.database.store, *step.located)
    if run is None:
        return None
    settings = run.settings()
    python = run.code.python if run.code and run.is_trusted else None
    return RecordedCode(run.spec, run.why_no_spec, python, withheld_in(settings) if settings else [])
