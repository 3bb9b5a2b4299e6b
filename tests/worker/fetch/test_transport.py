import asyncio
import socket
import threading
from contextlib import AsyncExitStack, suppress

import httpx
import pytest
import uvloop

from store.queue.job_options import NetworkPolicy
from tests.support.certificates import Certificate
from tests.support.imperfect_replies import chunked, message
from tests.support.misbehaviour import Raw
from tests.support.web import Reply, Web
from worker.fetch.web.network import Connections
from worker.fetch.web.uplink import Uplink

POLICY = NetworkPolicy(allow_networks=("127.0.0.1/32",), resolve=("*.test=127.0.0.1",))


def bodies(*urls, uplink=None, before_reading=0.0):
    """Asked for one after another."""

    async def get_all():
        network, found = Connections(POLICY, uplink or Uplink()), []
        async with asyncio.timeout(60), AsyncExitStack() as stack:
            stack.push_async_callback(network.close)
            for url in urls:
                response = await network.send(httpx.Request("GET", url), network.shared)
                await asyncio.sleep(before_reading)
                found.append(await response.aread())
        return found

    return uvloop.run(get_all())


def staying_open(reply):
    return lambda request: request.wfile.write(reply)


@pytest.fixture
def root(tmp_path):
    authority = Certificate("root")
    authority.path = tmp_path / "ca.pem"
    authority.path.write_bytes(authority.pem)
    return authority


@pytest.mark.parametrize(
    ("reply", "connections"),
    [
        (message(b"one"), 1),
        (chunked(b"one"), 1),
        (message(b"one", b"Connection: close"), 2),
        (message(b"one") + message(b"smuggled"), 2),
    ],
)
def test_a_connection_is_used_again_only_after_a_reply_that_ended_as_it_said(web, reply, connections):
    urls = web.add("a.test", "/1", staying_open(reply)), web.add("a.test", "/2", Reply("two"))
    assert bodies(*urls) == [b"one", b"two"]
    assert len({visit.client_port for visit in web.log}) == connections


def test_a_kept_connection_that_the_server_drops_costs_no_attempt(web):
    def only_when_fresh(request):
        (Raw(b"") if request.client_address[1] == web.log[0].client_port else Reply("two"))(request)

    urls = web.add("a.test", "/1", Reply("one")), web.add("a.test", "/2", only_when_fresh)
    assert bodies(*urls) == [b"one", b"two"]


@pytest.mark.parametrize(
    ("first", "late"),
    [
        (message(b"one"), b"and more than was announced"),
        (b"HTTP/1.1 204 No Content\r\nContent-Length: 44\r\n\r\n", message(b"wrong")),
    ],
    ids=["a length that is too short", "a body where none may be"],
)
def test_the_late_end_of_one_reply_does_not_spoil_the_next(web, first, late):
    def after_the_leftovers(request):
        if request.client_address[1] == web.log[0].client_port:
            request.wfile.write(late)
        Reply("two")(request)

    urls = web.add("a.test", "/1", staying_open(first)), web.add("a.test", "/2", after_the_leftovers)
    assert bodies(*urls)[1] == b"two"


@pytest.mark.parametrize("size", [140_000, 300_000, 700_000])
def test_a_slow_reader_loses_nothing_when_tls_ends_with_no_close_notify(root, size):
    with Web(Certificate("a", root, hosts=["a.test"]).server_context()) as web:
        url = web.add("a.test", "/", Raw(message(bytes(size), length=False)))
        assert len(*bodies(url, uplink=Uplink(ca_file=root.path), before_reading=0.2)) == size


def test_a_reply_with_no_head_is_taken_on_the_usual_port_only(web):
    """Through a proxy, as the test has no port 80."""
    web.add("a.test", "*", Raw(b"<html>No head."))
    uplink = Uplink(f"http://127.0.0.1:{web.port}")
    assert bodies("http://a.test/", uplink=uplink) == [b"<html>No head."]
    with pytest.raises(httpx.RemoteProtocolError):
        bodies(web.url("a.test"), uplink=uplink)


def test_a_proxy_gets_its_password_and_an_issuer_is_fetched_through_it(root, web):
    def tunnel(request):
        def copy(source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_WR)

        with socket.create_connection(("127.0.0.1", secure.port)) as server:
            request.begin(200, {})
            back = threading.Thread(target=copy, args=(server, request.connection))
            back.start()
            copy(request.connection, server)
            back.join()
        request.close_connection = True

    issuer, address = Certificate("issuer", root), web.url("ca.test", "/ca")
    web.add("ca.test", address, Reply(issuer.der))
    web.add("a.test", "*", tunnel)
    with Web(Certificate("a", issuer, hosts=["a.test"], issuer_at=[address]).server_context()) as secure:
        uplink = Uplink(f"http://user:p%40ss@127.0.0.1:{web.port}", root.path)
        assert bodies(secure.add("a.test", "/", Reply("one")), uplink=uplink) == [b"one"]
    assert {visit.headers["Proxy-Authorization"] for visit in web.log} == {"Basic dXNlcjpwQHNz"}
    assert [visit.headers["Proxy-Authorization"] for visit in secure.log] == [None]
