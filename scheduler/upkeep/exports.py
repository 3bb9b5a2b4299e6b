"""Keeping the files that the settings name current, and having the filter load them."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reports.blocklist.list_files import file_states, write_files
from reports.blocklist.live import LiveList
from reports.blocklist.publishing import Blocklist
from scheduler.upkeep.reloads import Reloader
from store.database import Store
from store.errors import UserError

log = logging.getLogger(__name__)


class Export(NamedTuple):
    format: str
    path: Path
    approved_only: bool | None = None


class Exporter:
    def __init__(self, store: Store, exports: Sequence[Export], reloader: Reloader | None) -> None:
        self._store, self._exports, self._reloader = store, exports, reloader
        self._lists = {one.approved_only: LiveList(store, approved_only=one.approved_only) for one in exports}
        self._written: dict[Export, tuple[Blocklist, str]] = {}

    def run(self) -> None:
        """A file that cannot be written keeps neither the others nor the reload back."""
        problems = []
        for export in self._exports:
            try:
                self._write(export)
            except UserError as error:
                problems.append(str(error))
        if self._reloader and self._written:
            # By the files themselves, so that one which was written by hand or before a kill counts too.
            states = " ".join(file_states(one.format, one.path) for one in self._exports)
            problems += filter(None, [self._reloader.load(self._store, states)])
        if problems:
            raise UserError(" ".join(problems))

    def _write(self, export: Export) -> None:
        format, path, approved_only = export
        found = self._lists[approved_only].blocklist()
        last, states = self._written.get(export, (None, ""))
        if last is not found or states != file_states(format, path):
            if write_files(self._store, format, path, found, approved_only=approved_only).changed:
                log.info("a list has been written", extra={"path": str(path)})
            self._written[export] = found, file_states(format, path)
