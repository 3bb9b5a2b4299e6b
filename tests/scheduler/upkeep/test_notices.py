"""Changes reach webhooks and mail at least once and in order, across outages and steps of the clock."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pixsieve.chores import chores_for
from pixsieve.settings import Settings
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes, read_changes
from scheduler.upkeep.notices.deliveries import Undelivered
from store.errors import BadValue
from tests.support.clock import DAY
from tests.support.recipients import SECRET, mail_server, webhook_receiver


def note(store, *names, kind=ChangeKind.LISTED):
    new = [NewChange(kind, name, f"see https://{name}/ <!channel>") for name in names]
    store.write(lambda connection: note_changes(connection, new))


def start(store, **settings):
    """What a service does as it starts. The function returned is one round of its chores."""
    chores = chores_for(Settings(recheck_hours=0, prune_days=0, **settings), store)
    return lambda: [chore.run() for chore in chores]


def test_a_webhook_gets_every_change_after_an_outage_and_none_from_before_it_was_set_up(store, clock):
    note(store, "earlier.test")
    names = [f"site{number}.test" for number in range(250)]
    with webhook_receiver() as hook:
        settings = {"webhooks": [hook.url], "webhook_secret": SECRET}
        run, hook.status = start(store, **settings), 503
        note(store, *names)
        with pytest.raises(Undelivered, match="HTTP 503") as refusal:
            run()
        assert "private-path" not in str(refusal.value)
        hook.status = 200
        clock.set(60)
        run = start(store, **settings)
        run(), run()
    assert [change["name"] for change in hook.changes] == names
    assert "https://" not in str(hook.tries)
    assert ".test" not in "".join(message["text"] for message in hook.tries)


def test_a_sender_that_dies_in_mid_delivery_is_followed_by_another(store, clock, monkeypatch):
    with webhook_receiver() as hook:
        run = start(store, webhooks=[hook.url], webhook_secret=SECRET)
        note(store, "a.test")
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr("httpx.stream", lambda *_, **__: exit())
            run()
        run()
        assert hook.changes == []
        clock.set(60)
        run()
    assert [change["name"] for change in hook.changes] == ["a.test"]


def test_mail_gathers_changes_and_holds_no_live_link(store, clock):
    with mail_server() as server:
        run = start(store, notify=server.url, notify_of="listed,brake")
        note(store, "doubtful.test", kind=ChangeKind.REVIEW)
        run()
        for name in ("a.test", "b.test", "c.test"):
            note(store, name)
            run()
        clock.set(301)
        run()
    texts = {mail["Subject"]: mail.get_body(["plain"]).get_content() for mail in server.mails}
    assert list(texts) == ["pixsieve (blocked: 1)", "pixsieve (blocked: 2)"]
    assert "Blocked: c[.]test" in texts["pixsieve (blocked: 2)"]
    for part in (part for mail in server.mails for part in mail.walk() if not part.is_multipart()):
        assert not any(live in part.get_content() for live in (".test", "://", "<!channel"))


def test_the_digest_is_sent_once_a_week_with_its_page(store, clock):
    with mail_server() as server:
        run = start(store, digest_to=[server.url.partition(",")[0]])
        run()
        assert server.mails == []
        clock.set(DAY)
        note(store, "a.test")
        clock.set(7 * DAY)
        run(), run()
    [mail] = server.mails
    assert "Newly blocked: 1" in mail.get_body(["plain"]).get_content()
    [page] = mail.iter_attachments()
    assert b"<svg" in page.get_payload(decode=True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"webhooks": ["http://127.0.0.1:1/"]}, "webhook_secret needs"),
        ({"webhooks": ["hooks.test"], "webhook_secret": SECRET}, "http or https URL"),
        ({"notify": ["pigeon://user:password@loft"]}, "begins with 'pigeon'"),
    ],
)
def test_a_setting_that_can_never_work_stops_the_start(store, settings, cause):
    with pytest.raises(BadValue, match=cause):
        start(store, **settings)


def test_a_reader_that_follows_several_writers_misses_nothing(store):
    read = []
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(note, store, f"{number}.test") for number in range(200)]
        while not (finished := all(write.done() for write in writes)) or len(read) < 200:
            with store.read() as connection:
                new = list(read_changes(connection, after=read[-1]["id"] if read else 0))
            assert new or not finished
            read += new
    assert len({change["name"] for change in read}) == 200
