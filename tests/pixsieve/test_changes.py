"""The record of changes and the digest, as users read them."""

from selectolax.lexbor import LexborHTMLParser

from tests.support.server import MARKUP, serving


def test_a_flagged_file_and_a_source_to_review_are_news_once(
    new_pixsieve, database_url, web, faces, ordinary
):
    pixsieve = new_pixsieve(database_url)
    (folder := pixsieve.folder / "uploads").mkdir()
    (folder / "a.jpg").write_bytes(faces[0])
    inputs = [folder, *web.photos("mixed.test", faces[1:7]), *web.options]
    pixsieve.run("scan", *inputs)
    assert pixsieve.json("report", "changes") == []

    def news(*options):
        found = pixsieve.json("report", "changes", "--kind", "flagged", "--kind", "review", *options)
        return [(change["kind"], change["name"]) for change in found]

    pixsieve.run("policy", "set", "--flag", "face", "--yes")
    assert news() == [("flagged", str(folder / "a.jpg")), ("review", "mixed.test")]
    cursor = pixsieve.json("report", "changes")[-1]["id"]
    pixsieve.run("scan", *inputs)
    assert pixsieve.json("report", "changes", "--after", cursor) == []
    (folder / "a.jpg").write_bytes(faces[9])
    (folder / "b.jpg").write_bytes(ordinary[0])
    pixsieve.run("scan", folder)
    assert news("--after", cursor) == [("flagged", str(folder / "a.jpg"))]
    with serving(database_url) as server:
        everything = pixsieve.json("report", "changes")
        assert server.every("/changes", limit=1) == everything
        cursor = server.get("/changes")["cursor"]
        assert server.get("/changes", after=cursor) == {"items": [], "next": None, "cursor": cursor}


def test_the_digest_is_a_page_that_loads_nothing_and_links_nowhere(scanned):
    text = scanned.pixsieve.run("report", "digest", "--since", "7d").stdout
    assert "Waiting for a decision: 1\n" in text
    assert "- forum[.]test: " in text
    scanned.pixsieve.run("report", "digest", "-o", "week.html")
    html = (scanned.pixsieve.folder / "week.html").read_text()
    page = LexborHTMLParser(html)
    assert page.css("svg rect.review")
    assert not page.css("[href], [src], script")
    assert "forum.test" not in text + html
    assert MARKUP not in html
