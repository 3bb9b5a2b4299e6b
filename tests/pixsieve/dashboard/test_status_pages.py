"""A source's figures and explanation, the watches, the changes and the digest."""

import re
from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from pixsieve.dashboard.wording import date
from reports.changes.kinds import ChangeKind
from reports.changes.record import NewChange, note_changes
from store.schema.watching import watches
from tests.support.server import MARKUP, serving, words
from tests.support.traffic import note_visits, note_watch
from tests.support.verdicts import set_verdicts, sites
from tests.support.web import page


def today():
    return date(datetime.now(UTC).isoformat())


def test_all_figures_of_a_source_count_each_picture_once(new_pixsieve, database_url, web, faces, ordinary):
    flagged = web.photos("forum.test", faces[:12]) + web.photos("forum.test", faces[:12], "/copies/")
    web.add("forum.test", "/thread", page(flagged))
    web.add("forum.test", "/food", page(web.photos("forum.test", ordinary[:24], "/food/")))
    start = web.add("forum.test", "/", page(links=["/thread", "/food"]))
    new_pixsieve(database_url).drill().run("scan", start, "--all-images", *web.options, "--workers", 1)
    with serving(database_url) as server:
        source, shown = server.get("/sources/forum.test"), server.page("/source", name="forum.test")
    hits = source["flagged"]
    assert source["verdict"] == "mixed" and len(shown.css("td.url")) > hits
    assert sum(int(bar.text().split()[3]) for bar in shown.css(".chart rect title")) == source["images"]
    assert (words(shown, "#labels .number"), words(shown, "#pages .number")) == (str(hits), str(hits))
    assert f"All {hits} flagged pictures are on one page" in words(shown, "#lacking")
    assert words(shown, "#explanation").startswith("forum.test is not blocked as a whole.")


def test_why_a_site_is_blocked_can_be_sent_to_a_teacher(scanned):
    source = scanned.get("/sources/faces.test")
    assert words(scanned.page("/source", name="faces.test"), "#explanation").startswith(
        f"faces.test has been blocked since {date(source['since'])}. An automatic check, last made on "
        f"{date(source['evidence_from'])}, looked at {source['images']} different pictures"
    )
    assert not re.search("not_found|HTTP", words(scanned.page("/source", name="gone.test"), ".card"))


def test_a_source_tells_of_its_parents_block_and_of_a_rulings_end(served):
    set_verdicts(served.store, "adult", ["parent.test"])
    set_verdicts(served.store, "unknown", ["blog.parent.test"])

    def explanation():
        return words(served.page("/source", name="blog.parent.test"), "#explanation")

    assert f"is part of parent.test, which has been blocked since {today()}" in explanation()
    ruling = {"action": "allow", "targets": ["blog.parent.test"], "expires": "7d", "note": "for art class"}
    served.api().post("/overrides", json=ruling).raise_for_status()
    end = date((datetime.now(UTC) + timedelta(7)).isoformat())
    assert f"on {today()}. The reason given: for art class. This lasts until {end}" in explanation()


def test_each_watch_shows_its_health_and_the_overview_points_to_the_sick(served):
    assert "Nothing is watched" in words(served.page("/watches"))
    note_watch(served.store, "a.log", lines=1200, unreadable=3)
    note_watch(served.store, "b.log", problem=f"Cannot read it: {MARKUP}.")
    note_watch(served.store, "c.log", lines=1)
    note_watch(served.store, "d.log")
    stop = update(watches).where(watches.c.name == "c.log").values(checked_at=0)
    served.store.write(lambda connection: connection.execute(stop))
    set_verdicts(served.store, "clean", ["rare.test", "busy.test", "unvisited.test"])
    note_visits(served.store, {"rare.test": 2, "busy.test": 40, "new.test": 1})
    shown = served.page("/watches")
    assert [badge.text() for badge in shown.css("#health .badge")] == [
        "reading",
        "trouble",
        "stopped",
        "quiet",
    ]
    assert MARKUP in words(shown) and "3 not understood" in words(shown)
    assert [link.text() for link in shown.css("#visited td a")] == ["busy.test", "rare.test"]
    assert re.findall(r"The watch of (\S+)", words(served.page("/"))) == ["b.log", "c.log"]
    assert words(served.page("/source", name="busy.test"), "#visits title").endswith("40 visits")


def test_changes_come_newest_first_and_add_up_in_the_digest(served):
    new = [NewChange(ChangeKind.LISTED, name, MARKUP) for name in sites(60)]
    new += [NewChange(ChangeKind.RELEASED, "site000.test", "it is clean")]
    served.store.write(lambda connection: note_changes(connection, new))
    assert words(served.page("/changes"), "td.text").startswith("site000.test It is clean.")
    first = served.page("/changes", kind="listed")
    pages = first, served.page(first.css_first("[rel=next]").attributes["href"])
    assert [cell.text().split()[0] for one in pages for cell in one.css("td.text")] == sites(60)[::-1]
    assert MARKUP in words(first)
    assert [tile.text() for tile in served.page("/changes/digest").css(".tile b")] == ["59", "1", "0", "0"]
    file = served.client("read").get("/changes/digest", params={"download": True})
    assert file.headers["Content-Disposition"].startswith("attachment") and "site001[.]test" in file.text
