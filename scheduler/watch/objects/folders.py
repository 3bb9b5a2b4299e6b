"""Listing a watched folder. It polls, because network file systems send no word of others' writes.

A file that is made, renamed or deleted changes its folder's time, so a quick round costs one `stat` for
each folder. Only a full round sees an old file that was overwritten in place.
"""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from scheduler.inputs.reader import Problem, tenant_folders
from scheduler.watch.objects.listers import Found
from store.codes import Kind
from store.keys import key_of
from store.names.extents import Extent
from store.names.file_names import name_of_path, path_of_name
from store.queue.items import FILES, Context, NewItem

PAGE_FILES = 1000
SETTLING_SECONDS = 2.0
"""A file is read once it has not changed for so long. It is also the coarsest step of a file's time."""
RECENT_SECONDS = 300.0
"""An upload may stall, so a file is looked at in every round for so long. Nor does it wait longer."""
QUICK_REST_SECONDS, QUICK_SHARE = 1.0, 0.05
FULL_REST_SECONDS, FULL_SHARE = 10.0, 0.02
"""The least rest after a round, and the most that such rounds take of the time."""

_GONE = (FileNotFoundError, NotADirectoryError)


class FolderLister:
    has_quick_rounds = True

    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self.problem: str | None = None
        self._folder_times: dict[str, int | None] = {}
        self._recent: dict[str, float] = {}
        """By path: when it was last seen at rest, or first seen."""
        self._files: Iterator[Found] = iter(())
        self._listed: set[int] = set()
        self._mounts: dict[Path, int] = {}

    def begin(self, *, full: bool) -> None:
        self._listed, self._mounts = set(), {}
        if full:
            self._folder_times, self.problem = {}, None
        self._files = self._round()

    def next_page(self) -> list[Found] | None:
        return list(islice(self._files, PAGE_FILES)) or None

    def folders_listed(self) -> Collection[int]:
        return self._listed

    def rest_seconds(self, spent_seconds: float, *, full: bool) -> float:
        least, share = (FULL_REST_SECONDS, FULL_SHARE) if full else (QUICK_REST_SECONDS, QUICK_SHARE)
        return max(least, spent_seconds / share)

    def look_up(self, urls: Collection[str]) -> Mapping[str, Found | None]:
        self._mounts, found = {}, {}
        for url in urls:
            path = path_of_name(url)
            with suppress(OSError):
                found[url] = self._found(str(path), _key(str(path.parent)))
        return found

    def mount(self, url: str) -> int:
        folder = path_of_name(url).parent
        if folder not in self._mounts:
            self._mounts[folder] = _key(str(next(filter(os.path.ismount, [folder, *folder.parents]))))
        return self._mounts[folder]

    def looks_unmounted(self) -> bool:
        """It holds no file at all."""
        return not any(files for root in self._roots() for _, _, files in os.walk(root))

    def item(self, found: Found) -> NewItem:
        source = self.extent.tenant_of(found.url) or self.extent.source
        return NewItem(Kind.FILE, found.url, FILES, FILES, Context(source, whole=True, via="file").to_json())

    def _round(self) -> Iterator[Found]:
        recent = list(self._recent)
        pending = [root for root in self._roots() if root not in self._folder_times]
        pending += [folder for folder, known in self._folder_times.items() if _has_changed(folder, known)]
        while pending:
            yield from self._list(pending.pop(), pending)
        for path in recent:
            with suppress(OSError):
                if (folder := _key(str(Path(path).parent))) not in self._listed:
                    yield from filter(None, [self._found(path, folder)])
        self._recent = {path: since for path, since in self._recent.items() if os.path.lexists(path)}

    def _roots(self) -> Iterator[str]:
        if not os.path.isdir(self.extent.root):  # noqa: PTH112 (it does not raise without permission)
            self.problem = f"There is no folder {self.extent.source}."
        elif not self.extent.is_pattern:
            yield str(Path(self.extent.root))
        else:
            for tenant in tenant_folders(self.extent):
                if isinstance(tenant, Problem):
                    self.problem = f"{name_of_path(tenant.where)}: {tenant.text}"
                else:
                    yield tenant

    def _list(self, folder: str, pending: list[str]) -> Iterator[Found]:
        """Its files. Its subfolders that are new go to `pending`."""
        self._listed.add(key := _key(folder))
        self._folder_times.pop(folder, None)
        try:
            if os.path.realpath(folder) != folder:  # a link has taken its place, or a parent's
                return
            status = Path(folder).stat()
            # A second change within the same step of the time would not show.
            self._folder_times[folder] = status.st_ctime_ns if _is_settled(status.st_ctime) else None
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        with suppress(OSError):
                            yield from filter(None, [self._found(entry.path, key)])
                    elif entry.path not in self._folder_times:
                        pending.append(entry.path)
        except _GONE:
            pass
        except OSError as error:
            self.problem = f"Cannot read {name_of_path(folder)}: {error.strerror}."

    def _found(self, path: str, folder: int) -> Found | None:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each of a million files is slow)
        except _GONE:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        # A customer can set a file's mtime back, but not its ctime.
        version: str | None = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if abs(time.time() - status.st_mtime) > RECENT_SECONDS:
            self._recent.pop(path, None)
        elif _is_settled(status.st_mtime) or (
            time.monotonic() - self._recent.setdefault(path, time.monotonic()) > RECENT_SECONDS
        ):
            self._recent[path] = time.monotonic()
        else:
            version = None
        return Found(name_of_path(path), version, status.st_size, folder)


def _has_changed(folder: str, known: int | None) -> bool:
    try:
        return os.stat(folder).st_ctime_ns != known  # noqa: PTH116
    except OSError:
        return True


def _is_settled(changed_at: float) -> bool:
    """A file server's clock may be ahead of ours."""
    return abs(time.time() - changed_at) >= SETTLING_SECONDS


def _key(folder: str) -> int:
    return key_of(name_of_path(folder))
