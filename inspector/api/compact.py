"""Writing a smaller copy of a database."""

from collections.abc import Sequence
from datetime import timedelta

from inspector.api.records import Compaction, RecordingKept
from inspector.api.source import Source
from inspector.export import compaction
from inspector.export.retention import Policy, how_many_to_keep
from inspector.store.opening import pass_on_trust
from inspector.support.ages import cutoff_of
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, unwatched
from inspector.support.times import iso_time


def compact(
    source: Source,
    out: str | None,
    keep_last: int | None = None,
    older_than: str | timedelta | None = None,
    threads: Sequence[str] = (),
    dry_run: bool = False,
    force: bool = False,
    progress: Progress = unwatched,
) -> Compaction:
    """With `threads`, the others are copied whole. Each is an id, its start or a glob."""
    kept = how_many_to_keep(keep_last, older_than, bool(threads), "--older-than or --thread")
    if out is None and not dry_run:
        raise InspectorError("The source is never changed, so name a new file with --out, or add --dry-run.")
    moment, doubts = (None, []) if older_than is None else cutoff_of(older_than)
    work = compaction.Compaction(source.database, Policy(kept, moment), threads, progress)
    report = work.dry_run(out) if dry_run or out is None else work.write(out, force)
    if out is not None and not dry_run:
        pass_on_trust(source.database.store, out)
    warnings = [*doubts, *report.warnings, *source.lacks("disk_usage")]
    recording = RecordingKept(**report.recording) if report.recording else None
    return Compaction(**{**vars(report), "warnings": warnings, "cutoff": iso_time(moment), "recording": recording})
