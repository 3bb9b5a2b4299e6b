"""The watches of buckets and folders, from their setting."""

import os
from functools import partial

from sqlalchemy import select

from pixsieve.jobs import job_options
from pixsieve.s3 import s3_client
from pixsieve.settings import Settings
from scheduler.inputs.reader import is_folder_pattern
from scheduler.watch.objects.buckets import BucketLister, ListingRefused, Page
from scheduler.watch.objects.folders import FolderLister
from scheduler.watch.objects.watcher import ObjectWatch
from store.database import Store
from store.errors import BadValue, UserError
from store.names.extents import Extent
from store.names.s3_urls import SCHEME, ObjectName
from store.queue.job_options import JobOptions
from store.schema.watching import watches
from worker.fetch.buckets import list_page
from worker.outcomes import Failure
from worker.results import JobFailure


def object_watch(target: str, settings: Settings, store: Store) -> ObjectWatch | None:
    """None if the target is no bucket and no folder."""
    target = os.path.expanduser(target)  # noqa: PTH111 (a Path would drop the last slash)
    if not (target.lower().startswith(SCHEME) if "://" in target else _is_folder(target, store)):
        return None
    extent, options = Extent.parse(target), job_options(settings)
    if extent.is_bucket:
        return ObjectWatch(store, BucketLister(extent, partial(_list_page, options)), options)
    if not extent.text.isprintable():
        raise BadValue(f"A watched folder's name must be printable UTF-8, and {target!r} is not.")
    if settings.broker_url and not settings.shared_paths:
        raise BadValue(
            f"The workers may not see {target}. If they all do, say so with the setting shared_paths."
        )
    return ObjectWatch(store, FolderLister(extent), options)


def _is_folder(target: str, store: Store) -> bool:
    """One that is not mounted yet is known by its last slash, or from an earlier run."""
    if target.endswith("/") or is_folder_pattern(target) or os.path.isdir(target):  # noqa: PTH112
        return True
    with store.read() as connection:
        return f"{os.path.realpath(target)}/" in connection.scalars(select(watches.c.name))


def _list_page(options: JobOptions, prefix: ObjectName, token: str | None, most: int) -> Page:
    try:
        return list_page(s3_client(options), prefix, token, most)
    except JobFailure as failure:
        raise ListingRefused(str(failure)) from None
    except Failure as failure:
        raise UserError(f"Cannot list {prefix.origin}: {failure.detail}") from None
