"""The inputs and options that `scan` and `submit` share."""

from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pixsieve.cli.output import say
from store.errors import BadValue

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from pixsieve.jobs import Started
    from pixsieve.settings import Settings
    from scheduler.inputs.reader import Access, Problem
    from scheduler.watch.sifting import Sieve
    from store.queue.items import NewItem

PROBLEMS_SHOWN = 100

Inputs = Annotated[
    list[str] | None,
    Argument(
        metavar="INPUT...", help="URLs, domains, s3://bucket/prefix, folders, images, lists, or - for stdin."
    ),
]
Workers = Annotated[int | None, Option(min=1, help="Worker processes; one for each core at first.")]
DnsServers = Annotated[list[str] | None, Option(metavar="ADDRESS[:PORT]", help="Ask this resolver.")]
Watch = Annotated[
    list[str] | None,
    Option(
        metavar="TARGET",
        help="Judge the new sites in a DNS or proxy log (a file, syslog://HOST:PORT or -), or the new "
        "files in a folder or s3://BUCKET/PREFIX, where a * stands for each tenant. Repeatable.",
    ),
]
S3Endpoint = Annotated[str | None, Option(metavar="URL", help="For an object store other than AWS.")]
S3Anonymous = Annotated[bool, Option("--s3-anonymous", help="Read buckets without credentials.")]
S3RequesterPays = Annotated[
    bool, Option("--s3-requester-pays", help="Accept the charges of a requester-pays bucket.")
]


@dataclass(frozen=True)
class JobFlags:
    allow_network: Annotated[
        list[str] | None, Option(metavar="CIDR", help="Open a private range. Repeatable.")
    ] = None
    resolve: Annotated[
        list[str] | None, Option(metavar="PATTERN=ADDRESS[:PORT]", help="Such as '*.test=127.0.0.1'.")
    ] = None
    dns_server: DnsServers = None
    host_rate: Annotated[
        float | None, Option(help="Requests a second to a host: 10 at first, 0 for no limit.")
    ] = None
    host_connections: Annotated[int | None, Option(help="Connections to a host: 4 at first.")] = None
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="For one whole fetch: 30 at first.")] = (
        None
    )
    representative: Annotated[
        bool, Option("--representative", help="The listed URLs are a fair sample of their hosts.")
    ] = False
    depth: Annotated[int | None, Option(help="Links to follow from a site's first page: 5 at first.")] = None
    max_pages: Annotated[int | None, Option(help="Pages to read on a site: 100 at first.")] = None
    all_images: Annotated[bool, Option("--all-images", help="Do not stop once a site's verdict is sure.")] = (
        False
    )
    ignore_robots: Annotated[bool, Option("--ignore-robots", help="For sites of your own.")] = False
    column: Annotated[
        str | None, Option(help="A table's URL column, by name or number; NAME:host for hosts only.")
    ] = None
    s3_endpoint: S3Endpoint = None
    s3_anonymous: S3Anonymous = False
    s3_requester_pays: S3RequesterPays = False
    new: Annotated[
        bool, Option("--new", help="Leave out sites that are judged, ruled on, listed or just tried.")
    ] = False
    mixed: Annotated[bool, Option("--mixed", help="Also crawl the mixed sources, to settle them.")] = False
    stale: Annotated[bool, Option("--stale", help="Also recheck the sources whose verdict is old.")] = False

    def start(
        self,
        inputs: list[str] | None,
        settings: "Settings",
        pool: str,
        *,
        access: "Access | None" = None,
        priority: int = 0,
    ) -> "Started | None":
        """Make the job; None if it was only for what is new or due, and nothing is."""
        from pixsieve.jobs import input_reader, job_options, rechecks, sieve_for, start_job
        from scheduler.inputs.submission import NewJob, NothingToScan
        from store.codes import CLUSTER_POOL

        inputs = inputs or []
        if not (inputs or self.mixed or self.stale):
            raise BadValue("Name something to scan: a URL, a domain, a bucket, a folder, an image or a list.")
        overridden = (
            "allow_network",
            "resolve",
            "dns_server",
            "host_rate",
            "host_connections",
            "timeout",
            "depth",
            "max_pages",
            "s3_endpoint",
        )
        settings = settings.replacing(
            **{name: getattr(self, name) for name in overridden},
            s3_anonymous=self.s3_anonymous or None,
            s3_requester_pays=self.s3_requester_pays or None,
        )
        own = {
            name: getattr(self, name) for name in ("representative", "all_images", "ignore_robots", "column")
        }
        options = job_options(
            settings, recheck_mixed=self.mixed, recheck_stale=self.stale, only_new=self.new, **own
        )
        sieve = sieve_for(settings, options)
        reader = input_reader(options, say, access, sieve)
        kept, due = reader.check(inputs), rechecks(settings, options)
        if (first := next(due, None)) is None and not inputs:
            say("No source needs another look.")
            return None
        entries = chain(filter(None, [first]), due, reader.read(inputs), _telling_what_was_left_out(sieve))
        new = NewJob(kept, reader.with_typed_addresses(inputs), pool, priority)
        try:
            return start_job(settings, new, entries, problem_printer(), runs_here=pool != CLUSTER_POOL)
        except NothingToScan as error:
            if not self.new or (error.bad_lines and not sieve.known):
                raise
        say("Nothing is new.")
        return None


def _telling_what_was_left_out(sieve: "Sieve") -> "Iterator[NewItem]":
    """It adds no item, and runs once all inputs have been read."""
    if sieve.known:
        say(f"Left out as known: {sieve.known:,}.")
    if sieve.crowded_out:
        say(f"Left out as rarely visited names of domains with very many: {sieve.crowded_out:,}.")
    yield from ()


@dataclass(frozen=True)
class MachineFlags:
    proxy: Annotated[str | None, Option(metavar="URL", help="Fetch through this HTTP proxy.")] = None
    ca_file: Annotated[
        Path | None, Option(help="Also trust the certificate authorities in this PEM file.")
    ] = None

    def settings(self) -> "Settings":
        from pixsieve.settings import load_settings
        from worker.fetch.web.uplink import Uplink

        settings = load_settings().replacing(proxy=self.proxy, ca_file=self.ca_file)
        Uplink(settings.proxy, settings.ca_file).check()
        return settings


def problem_printer() -> "Callable[[Problem], None]":
    numbers = count(1)

    def show(problem: "Problem") -> None:
        number = next(numbers)
        if number <= PROBLEMS_SHOWN:
            say(f"Left out {problem.where}: {problem.text}")
        elif number == PROBLEMS_SHOWN + 1:
            say("More lines are left out; the summary counts them.")

    return show
