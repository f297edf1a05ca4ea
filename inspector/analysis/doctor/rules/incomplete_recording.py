"""A recording that says it lacks part of what ran."""

from collections.abc import Iterator

from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding
from inspector.analysis.secrets.detection import masked
from inspector.store.protocol import Store


class IncompleteRecording(Rule):
    name = "incomplete-recording"
    severity = "warning"
    fix = "Remove the cause, and record the program again."

    def check_database(self, store: Store) -> Iterator[Finding]:
        if problem := store.recording and store.recording.info().problem:
            message = (
                f"The recording is incomplete: {masked(problem)[:500]}. The program carried on, so a run that has no "
                "end here may have finished."
            )
            yield Finding(self.name, self.severity, message, self.fix)
