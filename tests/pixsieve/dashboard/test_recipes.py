"""The Feeds page's recipes, run as they stand by the real programs."""

import os
import re
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme
from selectolax.lexbor import LexborHTMLParser

from tests.support.filters import Filters
from tests.support.programs import program, wait_until
from tests.support.server import serving
from tests.support.verdicts import set_verdicts
from tests.support.web import Reply, Web, redirect

AUTHORITY = trustme.CA()
NAMES = ("listed.test", "a.listed.test", "other.test")


def recipe(server, name):
    page = LexborHTMLParser(
        server.client("admin").post("/subscribe", data={"name": name}, follow_redirects=True).text
    )
    return page.css_first(f"#{name}").text()


def as_on_debian(filters, snippet):
    """Scratch folders with the owners of Debian's: Unbound's user may write only to /var/lib/unbound."""
    etc, state, bundle = (filters.folder / name for name in ("etc", "state", "bundle.pem"))
    etc.mkdir(0o555)
    state.mkdir(0o755)
    AUTHORITY.cert_pem.write_to_path(bundle)
    user = "unbound" if os.getuid() == 0 else ""
    if user:
        program("unbound")
        shutil.chown(state, user, user)
    snippet = snippet.replace("/var/lib/unbound", str(state))
    snippet = snippet.replace("/etc/ssl/certs/ca-certificates.crt", str(bundle))
    return f'server:\nusername: "{user}"\ndirectory: "{etc}"\nverbosity: 2\n{snippet}'


@contextmanager
def feed_behind_tls(pixsieve, certificate):
    """The recipe of a server whose `public_url` is a front with this certificate."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(tls)
    with Web(tls) as front, serving(pixsieve.database_url, public_url=front.url("feed.test", "")) as server:
        set_verdicts(server.store, "adult", ["listed.test"])
        snippet = recipe(server, "unbound")
        path = re.search(r'(/feeds/[^"]+)', snippet)[1]
        feed = Reply(server.client().get(path).raise_for_status().content)
        front.add("feed.test", path, feed)
        yield front, snippet


def test_unbound_subscribes_over_tls_and_still_blocks_after_a_restart_with_the_feed_down(pixsieve):
    with Filters(pixsieve) as filters:
        with feed_behind_tls(pixsieve, AUTHORITY.issue_cert("feed.test")) as (_, snippet):
            first = filters.unbound(lines := as_on_debian(filters, snippet))
            wait_until((filters.folder / "state" / "pixsieve.rpz").exists)
            assert list(map(first.blocks, NAMES)) == [True, True, False]
        first.process.terminate()
        assert list(map(filters.unbound(lines).blocks, NAMES)) == [True, True, False]


@pytest.mark.parametrize(("trusted", "name"), [(False, "feed.test"), (True, "impostor.test")])
def test_unbound_keeps_its_token_from_a_server_with_a_wrong_certificate(pixsieve, trusted, name):
    certificate = (AUTHORITY if trusted else trustme.CA()).issue_cert(name)
    with Filters(pixsieve) as filters, feed_behind_tls(pixsieve, certificate) as (front, snippet):
        log = filters.log_of(filters.unbound(as_on_debian(filters, snippet)))
        wait_until(lambda: front.log or "certificate verify failed" in log.read_text())
        assert front.log == []


def test_unbound_subscribes_to_the_server_itself_with_paths_that_apparmor_allows(lite, pixsieve):
    set_verdicts(lite.store, "adult", ["listed.test"])
    snippet = recipe(lite, "unbound")
    assert Path(re.search(r'zonefile: "(.*)"', snippet)[1]).parent == Path("/var/lib/unbound")
    with Filters(pixsieve) as filters:
        unbound = filters.unbound(as_on_debian(filters, snippet))
        wait_until((filters.folder / "state" / "pixsieve.rpz").exists)
        assert list(map(unbound.blocks, NAMES)) == [True, True, False]


def test_curl_fetches_the_exceptions_too_and_keeps_the_old_files_after_an_error(lite, web, tmp_path):
    def run(script):
        environment = {"PATH": f"{Path(program('curl')).parent}:/usr/bin:/bin"}
        status = subprocess.run(["sh", "-c", script], env=environment, capture_output=True).returncode
        files = [tmp_path / f"pixsieve-domains{end}" for end in ("", ".allow")]
        return status == 0, [file.read_text().split()[-1] for file in files]

    set_verdicts(lite.store, "adult", ["listed.test"])
    lite.api().post("/overrides", json={"action": "allow", "targets": ["ok.listed.test"]}).raise_for_status()
    script, lists = (
        recipe(lite, "curl").replace("/etc/squid", str(tmp_path)),
        [".listed.test", ".ok.listed.test"],
    )
    assert run(script) == (True, lists)
    assert run(script.replace("token=", "token=revoked")) == (False, lists)
    web.add("127.0.0.1", "/sign-in", Reply(b"a page"))
    web.add("127.0.0.1", "*", redirect("/sign-in"))
    assert run(script.replace(lite.url, web.url("127.0.0.1", ""))) == (False, lists)
