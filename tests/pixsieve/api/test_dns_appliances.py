"""The Feeds page's addresses, fetched and read by the rules of Pi-hole and AdGuard Home.

docs/filters.md names the revisions of their sources that these rules were written from.
"""

import re
import subprocess

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.list_readers import adguard, pi_hole
from tests.support.programs import program
from tests.support.verdicts import set_verdicts

LISTED = ["listed.test", "xn--bcher-kva.test", "under_score.test", f"{'a' * 63}.test"]
PI_HOLE_ADDRESS = re.compile(r"http[\w:/?&%=~.()*+,;-]+", re.ASCII)
PI_HOLE_NAME = r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_](?:[a-z0-9_-]*[a-z0-9_])"
ADGUARD_LINE_BYTES = 65536


@pytest.fixture
def addresses(lite):
    reply = lite.client("admin").post("/subscribe", data={"name": "dns"}, follow_redirects=True)
    page = LexborHTMLParser(reply.text)
    return {name: page.css_first(f"#{name}").text() for name in ("pi-hole", "pi-hole-allow", "adguard")}


def gravity(address, saved):
    """It asks by ETag and by date, and keeps its old copy after a 304 or an empty download."""
    assert PI_HOLE_ADDRESS.fullmatch(address)
    tag, new = saved.with_suffix(".etag"), saved.with_suffix(".new")
    new.write_bytes(b"")
    conditions = ["--etag-save", tag, *["--etag-compare", tag, "-z", saved] * saved.exists()]
    curl = [program("curl"), "-q", "--noproxy", "*", "-sL", "--compressed", "-w", "%{http_code}", "-o", new]
    status = subprocess.run([*curl, *conditions, address], capture_output=True, text=True, check=True).stdout
    if status == "200" and new.stat().st_size:
        new.replace(saved)
    return status


def gravity_entries(saved, mark):
    """Each kind of list takes only the rules with its own mark. Only a newline ends a line."""
    lines = saved.read_bytes().decode("ascii").split("\n")
    return "\n".join(line for line in lines if re.fullmatch(rf"{re.escape(mark)}{PI_HOLE_NAME}\^", line))


def adguard_rules(address):
    """A plain GET. One line that is too long or looks binary, or a start like HTML, fails the whole list."""
    reply = httpx.get(address, trust_env=False)
    lines = [line.strip() for line in reply.content.split(b"\n")]
    rules = [line for line in lines if line and line[:1] not in b"#!"]
    assert (reply.status_code, b"! Title: pixsieve" in lines) == (200, True)
    assert max(map(len, lines)) < ADGUARD_LINE_BYTES
    assert not any(
        re.search(rb"(?i)^<html|^<!doctype|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]", one) for one in rules
    )
    return b"\n".join(rules).decode()


def test_both_follow_a_list_as_it_changes(lite, addresses, tmp_path):
    block, allow = tmp_path / "block.list", tmp_path / "allow.list"
    names = [*LISTED, "www.listed.test", "open.listed.test", "other.test"]

    def update():
        statuses = gravity(addresses["pi-hole"], block), gravity(addresses["pi-hole-allow"], allow)
        lists = {"block": gravity_entries(block, "||"), "allow": gravity_entries(allow, "@@||")}
        first, second = pi_hole(lists), adguard(adguard_rules(addresses["adguard"]))
        assert list(filter(first, names)) == list(filter(second, names))
        return statuses, list(filter(first, names))

    assert update() == (("200", "200"), [])
    set_verdicts(lite.store, "adult", LISTED)
    lite.api().post(
        "/overrides", json={"action": "allow", "targets": ["open.listed.test"]}
    ).raise_for_status()
    assert update() == (("200", "200"), names[:-2])
    assert update() == (("304", "304"), names[:-2])
    # An allowlist that has become empty must replace the old one too.
    lite.api().delete("/overrides", params={"target": "open.listed.test"}).raise_for_status()
    assert update() == (("200", "200"), names[:-1])


def test_adguard_home_can_read_a_blocked_site_with_thousands_of_clean_subdomains(lite, addresses):
    clean = [f"the-blog-of-pupil-{number}.listed.test" for number in range(2500)]
    set_verdicts(lite.store, "adult", ["listed.test"])
    set_verdicts(lite.store, "clean", clean)
    blocks = adguard(adguard_rules(addresses["adguard"]))
    assert (blocks("listed.test"), blocks("new.listed.test"), blocks(clean[0])) == (True, True, False)
