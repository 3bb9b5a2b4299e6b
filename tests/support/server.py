"""The HTTP server on loopback: as the real command, or in this process with nobody to run its jobs."""

import re
import socket
import threading
from contextlib import contextmanager
from functools import cache

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token
from pixsieve.policies import ready_store
from pixsieve.settings import Settings
from tests.support.programs import wait_until
from tests.support.web import Web, page

OPEN_WEB = {"PIXSIEVE_ALLOW_NETWORK": "127.0.0.1/32", "PIXSIEVE_RESOLVE": "*.test=127.0.0.1"}
MARKUP = "\"'><img src=x id=injected>&amp;{{7*7}}"


class Served:
    def __init__(self, url, store):
        self.url, self.store = url, store
        self.client = cache(self.new_client)
        self._tokens = {}

    def token(self, scope):
        if scope not in self._tokens:
            self._tokens[scope] = create_token(self.store, f"{scope} token", Scope(scope))
        return self._tokens[scope]

    def new_client(self, scope=None, path=""):
        headers = {"Authorization": f"Bearer {self.token(scope)}"} if scope else {}
        return httpx.Client(
            base_url=self.url + path, headers=headers, timeout=120, trust_env=False, verify=False
        )

    def api(self, scope="admin"):
        return self.client(scope, "/api/v1")

    def get(self, path, **query):
        return self.api().get(path, params=query).raise_for_status().json()

    def every(self, path, **query):
        """The items of all pages."""
        found = self.get(path, **query)
        items = found["items"]
        while found["next"]:
            found = self.get(path, **query, after=found["next"])
            items += found["items"]
        return items

    def feed(self, format="domains", headers=None, **query):
        return self.client().get(
            f"/feeds/{format}", params={"token": self.token("feed"), **query}, headers=headers
        )

    def page(self, path, scope="admin", **query):
        return LexborHTMLParser(self.client(scope).get(path, params=query or None).raise_for_status().text)

    def finished(self, job):
        return wait_until(
            lambda: (found := self.get(f"/jobs/{job['id']}"))["state"] != "running" and found, 200
        )

    def session(self, scope="admin"):
        """A client that has signed in as a browser does, and the token that its forms carry."""
        client = self.new_client()
        form = {"token": self.token(scope), "csrf": form_token_in(client.get("/sign-in"))}
        assert client.post("/sign-in", data=form).status_code == 303
        return client, form_token_in(client.get("/audit"))


def words(page, selector="main"):
    return " ".join(page.css_first(selector).text().split())


def form_token_in(reply):
    return LexborHTMLParser(reply.text).css_first("[name=csrf]").attributes["value"]


@contextmanager
def serving(database_url, **settings):
    """Its jobs are only queued, so nothing that a test submits is fetched."""
    import uvicorn

    from pixsieve.api.app import create_app
    from pixsieve.api.context import Service
    from pixsieve.api.feeds import Feeds

    settings = Settings(**settings).replacing(database_url=database_url)
    store = ready_store(settings)
    app = create_app(Service(settings, store, Feeds(store)))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none", loop="asyncio"))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        served = Served(f"http://127.0.0.1:{listener.getsockname()[1]}", store)
        served.app = app
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield served
        finally:
            server.should_exit = True
            thread.join(60)
            store.close()


@contextmanager
def serve_command(pixsieve, env=None, args=()):
    log = pixsieve.folder / "serve.log"
    with (
        log.open("w") as output,
        pixsieve.start(
            "serve", "--port", 0, "--workers", 1, *args, env=env, stdout=output, stderr=output
        ) as process,
    ):
        wait_until(
            lambda: re.search("pixsieve is at .*\n", log.read_text()) or process.poll() is not None, 120
        )
        address = re.search(r"pixsieve is at (\S+)\. ", log.read_text())
        assert address, log.read_text()
        served = Served(address[1], pixsieve.open_store())
        served.log, served.process = log, process
        served.client().get("/health")
        yield served
        assert "Traceback" not in log.read_text()


@pytest.fixture
def served(database_url):
    """On each database in turn."""
    with serving(database_url) as server:
        yield server


@pytest.fixture
def lite(pixsieve):
    """On SQLite, in the store of the `pixsieve` fixture."""
    with serving(pixsieve.database_url) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def scanned(request, new_pixsieve, faces, ordinary):
    """A store with a source of each verdict, and markup wherever it can go. Only read from it."""
    on_postgres = request.param == "postgresql"
    pixsieve = new_pixsieve(
        request.getfixturevalue("postgres").new_database() if on_postgres else None
    ).drill()
    folder = pixsieve.folder / MARKUP
    folder.mkdir()
    (folder / f"{MARKUP}.jpg").write_bytes(faces[0])
    with Web() as web:
        odd = web.add("forum.test", "*", faces[40]).replace("*", "/'&amp;lt;onmouseover='x")
        thread = page([*web.photos("forum.test", faces[30:36]), odd], extra=f"<title>{MARKUP}</title>")
        listed = [web.site("faces.test", faces[:24]), web.site("food.test", ordinary[:40])]
        listed += [web.add("forum.test", "/", thread), web.url("gone.test", "/lost.jpg")]
        pixsieve.run("scan", folder, *listed, *web.options, "--workers", 1)
    pixsieve.run("block", "blocked.example", "--note", MARKUP)
    with serving(pixsieve.database_url) as server:
        server.pixsieve, server.folder = pixsieve, folder
        yield server
