"""Starting jobs, for the command line and the API alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import or_

from classifiers.sniff import looks_like_image, looks_like_svg
from pixsieve.policies import check_chain, ready_store
from pixsieve.settings import Settings
from reports.verdicts.policy import load_policy
from scheduler.inputs.reader import STDIN, Access, InputReader, Problem, is_pipe
from scheduler.inputs.submission import Entries, NewJob, create_job, fill_job, with_something_to_do
from scheduler.upkeep.rechecks import is_mixed, is_stale, recheck_items
from scheduler.watch.sifting import Sieve
from store.database import Store, open_store
from store.errors import UserError
from store.queue.items import NewItem
from store.queue.job_options import JobOptions, NetworkPolicy
from store.queue.jobs import JobRow, set_job


@dataclass(frozen=True)
class Started:
    """A job that exists. `fill` reads the rest of its inputs into it."""

    store: Store
    job_id: int
    fill: Callable[[], None]


def job_options(settings: Settings, **options: Any) -> JobOptions:
    """The settings' defaults, and these options, which have no setting."""
    return JobOptions(
        network=NetworkPolicy(
            tuple(settings.allow_network), (), tuple(settings.resolve), tuple(settings.dns_server)
        ),
        limits=settings.limits,
        host_rate=settings.host_rate,
        host_connections=settings.host_connections,
        timeout=settings.timeout,
        depth=settings.depth,
        max_pages=settings.max_pages,
        s3_endpoint=settings.s3_endpoint,
        s3_anonymous=settings.s3_anonymous,
        s3_requester_pays=settings.s3_requester_pays,
        **options,
    )


def input_reader(
    options: JobOptions, say: Callable[[str], None], access: Access | None = None, sieve: Sieve | None = None
) -> InputReader:
    return InputReader(
        options,
        access or Access(),
        lambda head: looks_like_image(head) or looks_like_svg(head),
        say,
        sieve.sift if sieve else None,
    )


def sieve_for(settings: Settings, options: JobOptions) -> Sieve:
    return Sieve(lambda: ready_store(settings), only_new=options.only_new)


def start_job(
    settings: Settings,
    new: NewJob,
    entries: Entries,
    on_problem: Callable[[Problem], None],
    *,
    runs_here: bool,
) -> Started:
    entries, bad_lines = with_something_to_do(entries, on_problem)
    store = ready_store(settings)
    if runs_here:
        with store.read() as connection:
            check_chain(load_policy(connection).chain, settings)
    job_id, is_new = create_job(store, new, bad_lines)
    fill = partial(fill_job, store, job_id, entries, on_problem, from_pipe=any(map(is_pipe, new.inputs)))
    return Started(store, job_id, fill if is_new else lambda: None)


def rechecks(settings: Settings, options: JobOptions) -> Iterator[NewItem]:
    if options.recheck_mixed or options.recheck_stale:
        store = open_store(settings.database_url)
        with store.read() as connection:
            which = [is_mixed()] * options.recheck_mixed + [is_stale(connection)] * options.recheck_stale
        yield from recheck_items(store, or_(*which))


def refill(
    settings: Settings,
    store: Store,
    job: JobRow,
    on_problem: Callable[[Problem], None],
    say: Callable[[str], None],
) -> None:
    """Read the inputs of a job whose reading was cut short. It gets no item twice."""
    if job.sealed:
        return
    options = JobOptions.from_json(job.options)

    def entries() -> Iterator[NewItem | Problem]:
        reader = input_reader(options, say, sieve=sieve_for(settings, options))
        yield from rechecks(settings, options)
        streams = [text for text in job.inputs if text == STDIN or text.startswith(("/dev/", "/proc/"))]
        yield from reader.read(reader.check([text for text in job.inputs if text not in streams]))
        if streams:
            raise UserError("A pipe cannot be read a second time: scan it again for the rest.")

    store.write(lambda connection: set_job(connection, job.id, bad_lines=0))
    fill_job(store, job.id, entries(), on_problem)
