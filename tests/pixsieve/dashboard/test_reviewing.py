"""Working through the queue: leaving a source as it is, ruling on its parts, and finding things again."""

import pytest

from reports.blocklist.overrides import set_overrides
from reports.blocklist.rulings import Action
from reports.blocklist.targets import parse_target
from reports.summaries.name_search import note_names
from tests.support.forms import Visitor
from tests.support.server import serving
from tests.support.verdicts import set_verdicts, sites
from tests.support.web import page

SOURCES = ["cards.test", "other.test", "stadt-xn.test", "xn--bcher-kva.test", "blogs.test/anna"]


def test_a_mixed_site_that_is_left_keeps_its_blocks_and_returns_on_new_evidence(
    new_pixsieve, database_url, web, faces
):
    pixsieve = new_pixsieve(database_url).drill()
    photos = web.photos("forum.test", faces[30:38])

    def scan(count):
        pixsieve.run("scan", web.add("forum.test", "/", page(photos[:count])), *web.options, "--workers", 1)

    def waiting():
        return [row["source"] for row in server.every("/sources", review=True)]

    scan(6)
    with serving(database_url) as server:
        visitor, listed = Visitor(server), server.feed("urls").text
        assert photos[0].rpartition("/")[2] in listed and waiting() == ["forum.test"]
        done = visitor.open("/review").press("Leave as it is", note="one thread")
        assert "Nothing to review" in done.text() and waiting() == []
        assert server.feed("urls").text == listed
        assert done.press("Undo").text(".case h2 a") == "forum.test"
        pixsieve.run("reviewed", "https://www.forum.test/a", "--note", "one thread", "--author", "anna")
        assert "anna, just now: one thread" in visitor.open("/source", name="forum.test").text()
        scan(6)
        assert waiting() == pixsieve.json("report", "sources", "--review") == []
        scan(8)
        assert waiting() == ["forum.test"]
        assert server.every("/audit", search="new evidence")[0]["action"] == "reopen"
        assert server.api().post("/reviews", json={"source": "forum.test"}).json()["author"] == "admin token"
        assert waiting() == []
        server.api().delete("/reviews", params={"source": "forum.test"}).raise_for_status()
        assert waiting() == ["forum.test"]


def test_a_part_of_a_site_is_blocked_from_its_page_and_shown_there(served):
    set_verdicts(served.store, "mixed", ["forum.test", "myforum.test"])
    visitor = Visitor(served)
    visitor.open("/source", name="myforum.test").press("Block this part", names="myforum.test/a")
    shown = visitor.open("/source", name="forum.test")
    for outside in ("forum.test", "https://www.forum.test/", "other.test/a"):
        assert "is not a part of forum.test" in shown.press("Block this part", names=outside).text(
            "#parts #mistake"
        )
    shown = shown.press("Block this part", names="https://forum.test/board/7/")
    shown = shown.press("Block this part", names="late.forum.test")
    assert [cell.text().split()[0] for cell in shown.html.css("#parts td.text")] == [
        "https://forum.test/board/7/",
        "late.forum.test",
    ]
    blocked = [served.get("/check", name=name)["blocked"] for name in ("forum.test/board/7/1", "forum.test")]
    assert blocked == [True, False]
    assert "late." not in shown.press("Remove the block of late.forum.test").text("#parts")


def test_the_end_of_the_queue_leads_to_what_is_left(lite):
    set_verdicts(lite.store, "adult", sites(21))
    visitor = Visitor(lite)
    last = visitor.open(visitor.open("/review?queue=adult").html.css_first("[rel=next]").attributes["href"])
    done = last.press("Block")
    assert (done.text(".receipt b"), done.text(".case h2 a").split()) == ("Blocked site020.test.", sites(20))


def test_what_people_have_at_hand_finds_a_source_its_override_and_its_events(served):
    set_verdicts(served.store, "adult", SOURCES)
    served.store.write(lambda connection: note_names(connection, SOURCES))
    served.api().post("/overrides", json={"action": "block", "targets": SOURCES}).raise_for_status()
    visitor = Visitor(served)
    for typed, name in {
        "https://www.cards.test/album-1.html": "cards.test",
        " WWW.CARDS.TEST ": "cards.test",
        "cards.test:8080": "cards.test",
        "img.cards.test/1.jpg?size=2": "cards.test",
        "ards": "cards.test",
        "bücher": "xn--bcher-kva.test",
        "ÜCH": "xn--bcher-kva.test",
        "http://BÜCHER.test/a": "xn--bcher-kva.test",
        "https://blogs.test/anna/2027/post": "blogs.test/anna",
    }.items():
        assert [row["source"] for row in served.every("/sources", name=typed)] == [name], typed
        for path in ("/sources", "/overrides", "/audit"):
            cells = visitor.open(path, name=typed).html.css("td.text")
            assert [cell.text().split()[0] for cell in cells] == [name], (path, typed)
    for path in ("/overrides", "/audit", "/source?name=bücher.test"):
        assert "xn--bcher-kva.test (bücher.test)" in visitor.open(path).text(), path


@pytest.mark.parametrize("typed", ["ANNA", "biology"])
def test_rulings_are_found_by_person_and_note(lite, pixsieve, typed):
    for name, author, note in [("a.test", "anna", "for Biology"), ("b.test", "ben", "")]:
        set_overrides(lite.store, Action.ALLOW, [parse_target(name)], author=author, note=note)
    for path in ("/overrides", "/audit"):
        assert [row["target"] for row in lite.every(path, search=typed)] == ["a.test"]
        assert [cell.text()[:6] for cell in lite.page(path, name=typed).css("td.text")] == ["a.test"]
    assert [row["target"] for row in pixsieve.json("audit", "--search", typed)] == ["a.test"]
