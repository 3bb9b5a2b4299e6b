"""`allow`, `block`, `audit` and `check`."""

import gzip
import hashlib

import pytest
from sqlalchemy import update

from reports.blocklist.rulings import COLUMNS
from store.schema.blocklist import rulings
from tests.support.verdicts import set_verdicts, store_of

HASH = "ab" * 32
SQUID_LINE = "1798908013.983 2 10.1.2.3 TCP_MISS/200 252 GET {} pupil7 HIER_DIRECT/127.0.0.1 text/html\n"


def lines(pixsieve, format, *args):
    return pixsieve.run("export", format, *args).stdout.replace("# pixsieve: no entries", "").split()


def test_an_override_has_a_note_an_author_an_expiry_and_a_trail(new_pixsieve, database_url):
    pixsieve = new_pixsieve(database_url)
    store = store_of(pixsieve)
    set_verdicts(store, "adult", ["site.test"])
    why = ["--note", "a clinic", "--author", "head of IT", "--expires", "2999-01-31"]
    [made] = pixsieve.json("allow", "https://WWW.Site.test/", *why, "--yes")
    answer = pixsieve.json("check", "img.site.test")
    assert not any(one["blocked"] for one in answer.pop("filters"))
    assert answer == {
        "name": "img.site.test",
        "blocked": False,
        "why": "an operator allowed the domain site.test",
        "since": made["since"],
        "rule": "site.test",
        "list": None,
        "source": None,
        "verdict": None,
        "author": "head of IT",
        "note": "a clinic",
        "expires": "2999-01-31T00:00:00Z",
        "partly": False,
        "effect": "DNS filters do not block it. Proxies do not block it.",
        "held": None,
        "waiting": [],
    }
    assert pixsieve.json("allow", "--list") == [{column: made[column] for column in COLUMNS}]
    assert lines(pixsieve, "squid") == []

    store.write(lambda connection: connection.execute(update(rulings).values(expires_at=1)))
    assert lines(pixsieve, "squid") == [".site.test"]
    pixsieve.run("block", "other.test")
    pixsieve.run("allow", "other.test", "--remove", code=1)
    pixsieve.run("block", "other.test", "--remove")
    assert [(row["action"], row["target"]) for row in pixsieve.json("audit")] == [
        *[("unblock", "other.test"), ("block", "other.test"), ("expire", "site.test"), ("allow", "site.test")]
    ]


def test_overrides_outlast_a_recrawl_and_an_image_is_named_by_its_hash(pixsieve, web, faces, ordinary):
    inputs = [web.site("flagged.test", faces[20:36]), web.site("clean.test", ordinary)]
    complaints, known = web.photos("mixed.test", faces[:5]), web.add("far.test", "/known.jpg", ordinary[0])
    scan = ["scan", *inputs, *complaints, known, *web.options]
    pixsieve.drill().run(*scan)
    verdict = pixsieve.json("check", "flagged.test")
    assert (verdict["blocked"], verdict["why"]) == (
        True,
        "flagged.test is adult: 12 of 12 distinct images are flagged",
    )
    assert verdict["since"] < verdict["expires"]
    assert [pixsieve.json("check", url)["blocked"] for url in (complaints[0], "mixed.test")] == [True, False]

    pixsieve.run("allow", "flagged.test", hashlib.sha256(faces[0]).hexdigest(), complaints[1])
    pixsieve.run("block", "clean.test", f"sha256:{hashlib.sha256(ordinary[0]).hexdigest().upper()}")
    pixsieve.run(*scan)
    assert lines(pixsieve, "squid") == [".clean.test"]
    assert lines(pixsieve, "urls") == [known, *complaints[2:]]
    assert pixsieve.images()[complaints[0]]["outcome"] == "clear"
    for url, words in [
        (known, "blocked the image"),
        (complaints[0], "allowed the image"),
        (complaints[1], "allowed the url"),
    ]:
        assert words in pixsieve.json("check", url)["why"]


def test_only_what_a_person_confirmed_is_listed_on_request_and_under_a_weak_chain(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["confirmed.test", "unseen.test"])
    pixsieve.run("block", "confirmed.test")
    everything = [".confirmed.test", ".unseen.test"]
    assert lines(pixsieve, "squid") == everything
    assert lines(pixsieve, "squid", "--approved-only") == everything[:1]
    for chain in ("park", "bytes"):
        pixsieve.run("policy", "set", "--chain", chain)
        assert lines(pixsieve, "squid") == everything[:1]
    assert "nobody has approved" in pixsieve.json("check", "unseen.test")["why"]
    asked = "1 unseen.test\n2 confirmed.test\n"
    assert pixsieve.run("squid-helper", input=asked).stdout == "1 ERR\n2 OK\n"
    assert lines(pixsieve, "squid", "--all-verdicts") == everything


@pytest.mark.parametrize(
    "content",
    [
        f"# help desk\nbücher.test\n*.two.test\n\nhttp://three.test/a.jpg\n{HASH}  photo.jpg\n".encode(),
        f"BÜCHER.test \r\n.two.test.\r\nhttp://three.test/a.jpg\r\n{HASH.upper()}".encode("utf-16"),
        f"Name;Why\nbücher.test;x\ntwo.test;y\nhttp://three.test/a.jpg;z\n{HASH};h\n".encode("utf-8-sig"),
    ],
    ids=["plain", "notepad", "spreadsheet"],
)
def test_overrides_come_from_a_file_as_people_save_it(pixsieve, content):
    (pixsieve.folder / "names").write_bytes(content)
    assert {row["target"]: row["kind"] for row in pixsieve.json("block", "--file", "names")} == {
        "xn--bcher-kva.test": "domain",
        "two.test": "domain",
        "http://three.test/a.jpg": "url",
        HASH: "image",
    }


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["block", "good.test", "github.io"], 2, "shared by many"),
        (["block", "example"], 2, "top-level domain"),
        (["block", 'a"b.test'], 2, "not a domain"),
        (["block", "someone@mail.test"], 2, "mail address"),
        (["allow", "good.test", "--expires", "2001-01-01"], 2, "future"),
        (["allow", "good.test", "--expires", "01/02/2030"], 2, "not a time"),
        (["allow", "--file", "-"], 1, "line 2"),
        (["allow", "--file", "missing.txt"], 1, "missing.txt"),
        (["check", "--log", "."], 1, "directory"),
    ],
)
def test_a_bad_override_changes_nothing_and_says_why(pixsieve, args, code, words):
    store = store_of(pixsieve)
    assert words in pixsieve.run(*args, code=code, input="good.test\nnot a name\nfine.test\n").stderr
    with store.read() as connection:
        assert connection.execute(rulings.select()).all() == []


def test_a_rotated_log_is_replayed_by_traffic_and_names_no_person(pixsieve):
    set_verdicts(store_of(pixsieve), "adult", ["a.test", "b.test"])
    urls = ["http://a.test/?secret", *["http://cdn.b.test/x"] * 3, *["http://fine.test/"] * 6]
    log = "".join(map(SQUID_LINE.format, urls)) + "cut off\n"
    (pixsieve.folder / "access.log.1.gz").write_bytes(gzip.compress(log.encode()))
    done = pixsieve.run("check", "--log", "access.log.1.gz", "--format", "csv")
    assert done.stdout.splitlines()[1:] == ["cdn.b.test,3,0.3,b.test,verdict", "a.test,1,0.1,a.test,verdict"]
    assert done.stderr.splitlines() == [
        "Reading access.log.1.gz as a log of Squid, hosts only.",
        "Blocked: 4 of 10 requests, to 2 of 3 hosts.",
        "Lines that could not be read: 1.",
    ]
