"""Overrides, exceptions and the zone's serial come through from the first schema."""

import time

from alembic import command
from sqlalchemy import text

from reports.blocklist.overrides import remove_overrides
from reports.blocklist.publishing import published_list
from reports.blocklist.rulings import list_overrides
from reports.blocklist.targets import parse_target
from store import versions
from store.database import Store, open_store
from store.keys import key_of

OVERRIDES = [
    ("image", "ab" * 32, "ab" * 32, "block", None),
    ("url", "http://www.cdn.test/a.jpg?token=x", "cdn.test/a.jpg?token=x", "block", None),
    ("domain", "site.test", "site.test", "allow", 4e9),
    ("url", "site.test/caf%C3%A9/", "site.test/café", "block", None),
]


def test_overrides_become_rulings_and_the_serial_goes_on(database_url):
    ahead = time.time() + 1e6
    with Store(database_url).transaction() as connection:
        command.upgrade(versions.alembic_config(connection), "0001")
        for kind, target, identity, action, expires in OVERRIDES:
            connection.execute(
                text(
                    "INSERT INTO overrides VALUES (:key, :kind, :target, :action, 'why', 'ann', 1, :expires)"
                ),
                {
                    "key": key_of(f"{kind} {identity}"),
                    "kind": kind,
                    "target": target,
                    "action": action,
                    "expires": expires,
                },
            )
        connection.execute(
            text(
                "INSERT INTO sources (name, kind, verdict, since, last_seen) "
                "VALUES (:name, 'host', 'clean', :at, 1)"
            ),
            {"name": "ok.site.test", "at": ahead},
        )
    store = open_store(database_url)
    with store.read() as connection:
        rows = list(list_overrides(connection))
        assert connection.scalars(text("SELECT host FROM rulings ORDER BY target")).all() == [
            *("", "cdn.test", "site.test", "site.test")
        ]
        assert connection.scalar(text("SELECT changes - judged FROM sources")) == 1
    assert [(row["target"], row["action"], row["author"], bool(row["expires"])) for row in rows] == [
        (target, action, "ann", bool(expires)) for _, target, _, action, expires in OVERRIDES
    ]
    assert published_list(store).serial > ahead
    assert len(remove_overrides(store, [parse_target(row["target"]) for row in rows], author="")) == len(rows)
