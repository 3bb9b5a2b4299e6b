"""Making a job for a caller who is not the operator, and so may name only what is public."""

import gzip
import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from pixsieve.api.context import Service, Text
from pixsieve.api.errors import Forbidden, TooLarge
from pixsieve.api.gate import require
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import Caller
from pixsieve.jobs import input_reader, job_options
from pixsieve.policies import check_chain
from pixsieve.settings import Settings
from reports.queries.jobs import job_status
from reports.verdicts.policy import load_policy
from reports.verdicts.tenants import load_splits
from scheduler.inputs.lists.entries import is_url
from scheduler.inputs.reader import Access, Problem, is_domain
from scheduler.inputs.submission import Entries, NewJob, create_job, fill_job, with_something_to_do
from store.codes import Kind
from store.errors import BadValue, Conflict, UserError
from store.names.extents import Extent
from store.names.s3_urls import SCHEME, ObjectName, parse_s3
from store.names.urls import redact
from store.queue.items import NewItem
from store.queue.job_options import DEFAULT_HOST_CONNECTIONS, DEFAULT_HOST_RATE, MIB, JobOptions
from store.queue.jobs import get_job, set_job

MAX_INPUTS = 1000
PROBLEMS_SHOWN = 20
LOWEST_HOST_RATE = 0.1
"""Jobs share a host's allowance, so one that crept along would hold up the others."""


class Choices(BaseModel):
    """The options of `pixsieve scan` that a caller may set. The server's settings give the rest."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    depth: int | None = Field(None, ge=0, le=100)
    max_pages: int | None = Field(None, ge=1, le=1_000_000)
    timeout: float | None = Field(None, ge=0.1, le=300)
    host_rate: float | None = Field(None, ge=0, le=100_000, description="To raise it takes `admin`.")
    host_connections: int | None = Field(None, ge=1, le=1000, description="To raise it takes `admin`.")
    ignore_robots: bool = Field(False, description="Takes `admin`.")
    representative: bool = Field(
        False, description="The listed URLs are a fair sample of their hosts. Takes `admin`."
    )
    all_images: bool = Field(False, description="Do not stop once a site's verdict is sure.")
    column: Text | None = Field(
        None, description="A table's URL column, by name or number; `NAME:host` for hosts only."
    )
    priority: int = Field(0, ge=-1000, le=1000)


class Politeness(NamedTuple):
    host_rate: float
    host_connections: int


class Submitted(NamedTuple):
    job: dict[str, Any]
    is_new: bool


class Submission:
    def __init__(self, service: Service, caller: Caller, choices: Choices, key: str | None) -> None:
        """`key` makes a repeated request give the first one's job."""
        self._service = service
        self._caller = caller
        self._options = _options_for(service.settings, caller, choices)
        self._said: list[str] = []
        self._reader = input_reader(self._options, self._said.append, _access_under(service.settings))
        self._priority = choices.priority
        self._key = f"{caller.name}: {hashlib.sha256(key.encode()).hexdigest()}" if key else None
        self._problems: list[str] = []

    def of_inputs(self, texts: Sequence[str]) -> Submitted:
        found = []
        for text in map(str.strip, texts):
            try:
                if not (is_url(text) or is_domain(text)):
                    raise BadValue("not a URL, a domain or a bucket")
                found.append(self._reader.remote_item(text))
            except BadValue as error:
                raise BadValue(f"Cannot scan {redact(text)[:200]!r}: {error}.") from None
        return self._start_named(found)

    def of_text(self, text: str) -> Submitted:
        """As it was typed into a form. A bad line is left out, as it is of a list."""
        return self._start_named(list(self._reader.read_typed(text)))

    def _start_named(self, entries: Sequence[NewItem | Problem]) -> Submitted:
        found = [entry for entry in entries if isinstance(entry, NewItem)]
        if len(found) > MAX_INPUTS:
            raise BadValue(f"A job takes up to {MAX_INPUTS} inputs. Upload more as a list.")
        with self._service.store.read() as connection:
            known = load_splits(connection).patterns
        listed = [Extent(item.url) for item in found if item.kind is Kind.LISTING]
        if any(extent.is_pattern and extent not in known for extent in listed):
            require(self._caller, Scope.ADMIN, "Splitting a bucket into tenants")
        # The job keeps URLs: `jobs resume` could take the caller's own words for local paths.
        return self._start([item.url for item in found], entries)

    def of_list(self, stream: BinaryIO, name: str) -> Submitted:
        digest = _digest_within(stream, self._service.settings.max_upload_bytes)
        name = "".join(filter(str.isprintable, name))[-100:] or "list"
        return self._start([f"upload://{digest[:12]}/{name}"], self._reader.read_list(stream, name, None))

    def _start(self, inputs: list[str], entries: Entries) -> Submitted:
        """It returns when every input is in the store, so an accepted job outlives this process."""
        store = self._service.store
        try:
            entries, bad_lines = with_something_to_do(entries, self._note)
        except UserError as error:
            raise BadValue(" ".join([*self._said, str(error), *self._problems[:1]])) from None
        if self._service.runner:
            with store.read() as connection:
                check_chain(load_policy(connection).chain, self._service.settings)
        new = NewJob(inputs, self._options, priority=self._priority, idempotency_key=self._key)
        job_id, is_new = create_job(store, new, bad_lines)
        with store.read() as connection:
            job = get_job(connection, job_id)
        if (job.inputs, JobOptions.from_json(job.options)) != (inputs, self._options):
            raise Conflict(f"This idempotency key made job {job_id}, which has other inputs or options.")
        if not job.sealed:  # a repeat finishes what a request that broke off began
            store.write(lambda connection: set_job(connection, job_id, bad_lines=bad_lines))
            try:
                fill_job(store, job_id, entries, self._note)
            except UserError as error:
                with store.read() as connection:
                    if get_job(connection, job_id).message != str(error):
                        raise  # otherwise the job runs on what was read, and says so
        with store.read() as connection:
            reading = {"read_as": " ".join(self._said) or None, "problems": self._problems}
            return Submitted(job_status(connection, job_id, runs=self._service.pool) | reading, is_new)

    def _note(self, problem: Problem) -> None:
        if len(self._problems) < PROBLEMS_SHOWN:
            self._problems.append(f"{problem.where}: {problem.text}")


def usual_politeness(settings: Settings) -> Politeness:
    rate = DEFAULT_HOST_RATE if settings.host_rate is None else settings.host_rate
    return Politeness(rate, settings.host_connections or DEFAULT_HOST_CONNECTIONS)


def _options_for(settings: Settings, caller: Caller, choices: Choices) -> JobOptions:
    rate, connections = choices.host_rate, choices.host_connections
    if rate and rate < LOWEST_HOST_RATE:
        raise BadValue(f"host_rate must be at least {LOWEST_HOST_RATE}, or 0 for no limit.")
    usual_rate, usual_connections = usual_politeness(settings)
    if rate is not None and usual_rate and not 0 < rate <= usual_rate:
        require(caller, Scope.ADMIN, f"More than {usual_rate:g} requests a second")
    if connections and connections > usual_connections:
        require(caller, Scope.ADMIN, f"More than {usual_connections} connections to a host")
    if choices.ignore_robots:
        require(caller, Scope.ADMIN, "Ignoring robots.txt")
    if choices.representative:  # a few chosen pictures could list any domain
        require(caller, Scope.ADMIN, "Declaring a list a fair sample")
    defaults = choices.model_dump(include={"depth", "max_pages", "timeout", "host_rate", "host_connections"})
    own = choices.model_dump(include={"representative", "all_images", "ignore_robots", "column"})
    return job_options(settings.replacing(**defaults), **own)


def listed_buckets(settings: Settings) -> list[ObjectName]:
    return [parse_s3(SCHEME + entry.removeprefix(SCHEME)) for entry in settings.api_buckets]


def _access_under(settings: Settings) -> Access:
    listed = listed_buckets(settings)

    def bucket(name: ObjectName) -> None:
        inside = any(name.bucket == one.bucket and name.key.startswith(one.key) for one in listed)
        if not inside:
            raise Forbidden(f"{name.url} is not in the server's setting api_buckets.")

    return Access(path=lambda: "a local path is not allowed here", bucket=bucket)


def _digest_within(stream: BinaryIO, limit: int) -> str:
    """Refuse a list that inflates past the limit, before any of it becomes a job."""
    stream.seek(0)
    size = 0
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=stream, mode="rb") as inflated:
        while chunk := inflated.read(MIB):
            if (size := size + len(chunk)) > limit:
                raise TooLarge(f"The list inflates to more than {limit} bytes (max_upload_bytes).")
    stream.seek(0)
    digest = hashlib.sha256()
    while chunk := stream.read(MIB):
        digest.update(chunk)
    stream.seek(0)
    return digest.hexdigest()
