"""The methods of `Inspector` that write a file, or prune."""

import os
from collections.abc import Sequence
from datetime import timedelta
from typing import Unpack

from inspector.api import records
from inspector.api.methods.base import Base, FilePath, path_text, several, then_releases
from inspector.api.selector import Selectors, selector_of


class Writing(Base):
    @then_releases
    def export(
        self,
        thread: str | None,
        out: FilePath,
        *,
        redact: bool = False,
        redact_paths: str | Sequence[str] = (),
        redact_text: str | Sequence[str] = (),
        force: bool = False,
        **selectors: Unpack[Selectors],
    ) -> records.Export:
        """Write one thread to a new .sqlite, .json or .html file, or with None, them all to a .sqlite one."""
        from inspector.api.export import export, export_source, one_to_export
        from inspector.render.page import page

        source, selector, path = self._now(), selector_of(**selectors), os.fspath(out)
        paths, texts = several(redact_paths), several(redact_text)
        if (thread := one_to_export(source, thread, selector, path)) is None:
            return export_source(source, path, redact, paths, force, redact_text=texts, selector=selector)
        return export(source.thread(thread), path, page, redact, paths, force, redact_text=texts)

    @then_releases
    def compact(
        self,
        out: FilePath | None = None,
        *,
        keep_last: int | None = None,
        older_than: str | timedelta | None = None,
        threads: str | Sequence[str] = (),
        dry_run: bool = False,
        force: bool = False,
    ) -> records.Compaction:
        """Write a smaller copy without old checkpoints. The source is never changed."""
        from inspector.api.compact import compact

        return compact(self._now(), path_text(out), keep_last, older_than, several(threads), dry_run, force)

    @then_releases
    def prune(
        self,
        *,
        keep_last: int | None = None,
        older_than: str | timedelta | None = None,
        threads: str | Sequence[str] = (),
        apply: bool = False,
        backup: FilePath | None = None,
        no_backup: bool = False,
        **selectors: Unpack[Selectors],
    ) -> records.Pruning:
        """Say what `compact` would drop, and with `apply`, delete that from the source itself."""
        from inspector.api.prune import prune

        chosen = several(threads), selector_of(**selectors)
        return prune(self._now(), keep_last, older_than, *chosen, apply, path_text(backup), no_backup)

    @then_releases
    def undo_prune(self, backup: FilePath, *, force: bool = False) -> records.Restoration:
        """Put a backup's rows back into the source."""
        from inspector.api.prune import undo_prune

        return undo_prune(self._now(), os.fspath(backup), force)
