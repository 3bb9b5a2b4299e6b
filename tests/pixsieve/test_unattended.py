"""From a client's look-up to a block in a real Unbound, with one `serve` and no further command."""

import gzip
import json
import os
import signal

import dns.message
import dns.query
import dns.rcode
from sqlalchemy import select

from store.schema.watching import traffic
from tests.support.filters import Filters
from tests.support.programs import program, wait_until
from tests.support.recipients import webhook_receiver
from tests.support.server import serve_command
from tests.support.web import page

PUPIL = "127.0.0.2"
SITES = ("first.test", "rotated.test", "killed.test", "before-rotation.test", "after-rotation.test")


def add_site(web, host, blobs):
    """The server is the crawler's proxy too, so a route is a whole URL. The pictures are on a second host."""
    pictures = [f"http://media.{host}/{number}.jpg" for number in range(len(blobs))]
    pages = {f"http://{host}/{at}.html": page(pictures[at : at + 4]) for at in range(0, len(blobs), 4)}
    routes = {**dict(zip(pictures, blobs, strict=True)), **pages, f"http://{host}/": page(links=pages)}
    for url, route in routes.items():
        web.add(url.split("/")[2], url, route)


def test_a_resolver_blocks_what_was_looked_up_also_across_rotations_and_a_kill(pixsieve, web, faces):
    pixsieve.drill()
    for host in SITES:
        add_site(web, host, faces[:20])
    with Filters(pixsieve) as filters, webhook_receiver() as receiver:
        log, zone = filters.folder / "unbound.log", filters.folder / "pixsieve.rpz"
        unbound = filters.unbound(f'{filters.follow("Unbound with RPZ")}\nserver:\n logfile: "{log}"')
        env = receiver.env | {
            "PIXSIEVE_WATCH": str(log),
            "PIXSIEVE_EXPORTS": json.dumps([{"format": "rpz", "path": str(zone)}]),
            "PIXSIEVE_RELOAD_COMMAND": json.dumps([program("kill"), "-HUP", str(unbound.process.pid)]),
            "PIXSIEVE_RELOAD_SECONDS": "1",
            "PIXSIEVE_DNS_SERVER": unbound.address,  # so the crawler's look-ups are in the log
            "PIXSIEVE_PROXY": f"http://127.0.0.1:{web.port}",
            "PIXSIEVE_ALLOW_NETWORK": "127.0.0.1/32,::1/128",
        }

        def is_blocked(host):
            query = dns.message.make_query(host, "A")
            return (
                dns.query.tcp(query, "127.0.0.1", 30, unbound.port, source=PUPIL).rcode()
                == dns.rcode.NXDOMAIN
            )

        def listed():
            return {change["name"] for change in receiver.changes if change["kind"] == "listed"}

        def wait_for_block(*hosts):
            """It asks for a name below, so that only the one look-up can have set the crawl off."""
            wait_until(lambda: listed().issuperset(hosts), 120)
            wait_until(lambda: all(is_blocked(f"_probe.{host}") for host in hosts))

        def rotate(name):
            log.rename(old := log.with_name(name))
            unbound.process.send_signal(signal.SIGHUP)
            wait_until(log.exists)
            return old

        with serve_command(pixsieve, env) as served:
            assert not is_blocked("first.test")
            wait_for_block("first.test")
            rotate("unbound.log-20270101")
            assert not is_blocked("rotated.test")
            wait_for_block("rotated.test")
            receiver.status = 503
            assert not is_blocked("killed.test")
            wait_until(lambda: web.visits("killed.test"))
            os.killpg(served.process.pid, signal.SIGKILL)
        assert not is_blocked("before-rotation.test")
        old = rotate("unbound.log-20270102")
        old.with_name(f"{old.name}.gz").write_bytes(gzip.compress(old.read_bytes()))
        old.unlink()
        assert not is_blocked("after-rotation.test")
        receiver.status = 200
        with serve_command(pixsieve, env) as served:
            wait_for_block(*SITES)
            with served.store.read() as connection:
                visits = connection.execute(select(traffic.c.name, traffic.c.visits)).all()
            changes = served.get("/changes")["items"]
        assert "127.0.0.1 media.after-rotation.test. A IN" in log.read_text()
    assert sorted(visits) == [(host, 1) for host in sorted(SITES)]
    news = [change for change in changes if change["kind"] in ("listed", "released")]
    assert {change["kind"] for change in news} == {"listed"}
    # If a picture host is judged before its site, its flagged URLs are listed meanwhile.
    early = [change["name"] for change in news if "only those pictures" in change["reason"]]
    assert len(early) == len(set(early) & {f"media.{host}" for host in SITES})
    assert sorted(change["name"] for change in news) == sorted([*SITES, *early])
    assert not any(f"http://media.{host}/" in web.paths(f"media.{host}") for host in SITES)
