"""The chores of whichever service runs the queue: `serve`, or the cluster's scheduler."""

import logging
from collections.abc import Iterator
from functools import partial

from pixsieve.jobs import job_options
from pixsieve.settings import Settings
from pixsieve.subscriptions.refreshing import follow_settings, refresh_due, subscriptions_in
from pixsieve.watches import watch_chores
from reports.blocklist.overrides import publish
from reports.changes.digest import make_digest
from reports.verdicts.policy import DAY_SECONDS
from scheduler.upkeep.chores import Chore
from scheduler.upkeep.exports import Export, Exporter
from scheduler.upkeep.notices.messages import Channel
from scheduler.upkeep.notices.telling import begin_digests, begin_telling, send_digest, tell_changes
from scheduler.upkeep.notices.webhooks import Webhook
from scheduler.upkeep.periodic import queue_rechecks
from scheduler.upkeep.pruning import prune_unattended
from scheduler.upkeep.reloads import Reloader
from store.database import Store, now
from store.errors import BadValue

PUBLISHING_SECONDS = 0.2
SUBSCRIPTION_SECONDS = 1.0
TELLING_SECONDS = 0.5
DIGEST_SECONDS = 60.0
RECHECKING_SECONDS = 600.0
PRUNING_SECONDS = 6 * 3600.0

log = logging.getLogger(__name__)


def chores_for(settings: Settings, store: Store) -> list[Chore]:
    """Raises BadValue for a setting that can never work, so call it before the service says that it is up."""
    return [
        *_notices(settings, store),
        *_lists(settings, store),
        *_upkeep(settings, store),
        *watch_chores(settings, store),
    ]


def change_recipients(settings: Settings) -> list[Webhook | Channel]:
    webhooks = [Webhook(url, settings.webhook_secret, settings.ca_file) for url in settings.webhooks]
    return [*webhooks, *(Channel(url, "notify") for url in settings.notify)]


def digest_recipients(settings: Settings) -> list[Channel]:
    return [Channel(url, "digest_to") for url in settings.digest_to]


def reloader_for(settings: Settings) -> Reloader | None:
    if not settings.reload_command:
        return None
    if not settings.exports:
        raise BadValue("reload_command runs after a file is written, so it needs `exports` too.")
    return Reloader(settings.reload_command, settings.reload_seconds, settings.reload_timeout)


def _lists(settings: Settings, store: Store) -> Iterator[Chore]:
    yield Chore("publishing", PUBLISHING_SECONDS, partial(publish, store))
    follow_settings(store, subscriptions_in(settings))
    yield Chore("subscriptions", SUBSCRIPTION_SECONDS, partial(refresh_due, store, settings))
    exports, reloader = [Export(**dict(one)) for one in settings.exports], reloader_for(settings)
    if exports:
        yield Chore("exports", PUBLISHING_SECONDS, Exporter(store, exports, reloader).run)


def _notices(settings: Settings, store: Store) -> Iterator[Chore]:
    for recipient in change_recipients(settings):
        begin_telling(store, recipient)
        kinds = settings.notify_of if isinstance(recipient, Channel) else ()
        yield Chore("notices", TELLING_SECONDS, partial(tell_changes, store, recipient, kinds))
    for channel in digest_recipients(settings):
        begin_digests(store, channel)
        yield Chore(
            "the digest", DIGEST_SECONDS, partial(send_digest, store, channel, partial(_digest, store))
        )


def _digest(store: Store, seconds: float) -> tuple[str, str, str]:
    from pixsieve.digest import digest_page

    with store.snapshot() as connection:
        digest = make_digest(connection, now(connection) - seconds)
    return digest.title, digest.text(), digest_page(digest)


def _upkeep(settings: Settings, store: Store) -> Iterator[Chore]:
    options = job_options(settings)

    def recheck() -> None:
        if job_id := queue_rechecks(store, options, settings.recheck_hours * 3600):
            log.info("old verdicts are being rechecked", extra={"job": job_id})

    def prune() -> None:
        if any((counts := prune_unattended(store, settings.prune_days * DAY_SECONDS)).values()):
            log.info("the store has been pruned", extra=counts)

    if settings.recheck_hours:
        yield Chore("rechecks", RECHECKING_SECONDS, recheck)
    if settings.prune_days:
        yield Chore("pruning", PRUNING_SECONDS, prune)
