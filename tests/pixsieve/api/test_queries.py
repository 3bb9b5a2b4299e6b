"""Reports, overrides, the policy and classifying, through the API."""

from operator import itemgetter

import pytest

from tests.support.clips import clip, pdf, title_card
from tests.support.pictures import photo, saved
from tests.support.server import serving
from tests.support.verdicts import set_verdicts

by_url = itemgetter("url")


@pytest.mark.parametrize("sort", ["worst", "source", "images", "flagged", "last_seen"])
def test_sources_are_those_of_the_command_line(scanned, sort):
    rows = scanned.every("/sources", sort=sort, limit=2)
    printed = scanned.pixsieve.json("report", "sources", "--sort", sort)
    assert len(rows) == 5
    open_, listed = {"blocked": False, "rule": None}, {"faces.test": {"blocked": True, "rule": "faces.test"}}
    assert rows == [
        {"override": None, "list": None, **listed.get(row["source"], open_), **row} for row in printed
    ]


def test_sources_are_filtered(scanned):
    def names(**query):
        return {row["source"] for row in scanned.every("/sources", **query)} - {str(scanned.folder)}

    assert names(verdict=["adult", "clean"]) == {"faces.test", "food.test"}
    assert names(review=True) == names(name="ORUM") == {"forum.test"}
    assert names(name="fo") == {"food.test", "forum.test"}
    assert names(job=1) == names(since="1d") == names()
    assert names(until="1d") == names(name="f%t") == set()


def test_images_are_those_of_the_command_line(scanned):
    printed = sorted(scanned.pixsieve.json("report", "images"), key=by_url)
    for query, test in [
        ({}, lambda row: True),
        ({"job": 1}, lambda row: True),
        ({"outcome": ["flagged", "failed"]}, lambda row: row["outcome"] in ("flagged", "failed")),
        ({"source": "www.food.test"}, lambda row: row["source"] == "food.test"),
        ({"name": "/img/1"}, lambda row: "/img/1" in row["url"]),
    ]:
        assert (
            sorted(scanned.every("/images", limit=7, **query), key=by_url)
            == list(filter(test, printed))
            != []
        )


def test_a_sources_evidence_is_that_of_the_command_line(scanned):
    report = scanned.pixsieve.json("report", "source", "faces.test")
    evidence = report.pop("evidence")
    assert scanned.get("/sources/faces.test").items() <= report.items()
    assert sorted(scanned.every("/evidence", source="faces.test", limit=5), key=by_url) == sorted(
        evidence, key=by_url
    )
    assert scanned.every("/evidence", source="food.test", only_flagged=True) == []
    assert scanned.api().get("/sources/nowhere.test").status_code == 404


def test_the_overview_and_the_metrics_agree_with_the_job(scanned):
    job, overview = scanned.get("/jobs/1"), scanned.get("/overview")
    verdicts = [row["verdict"] for row in scanned.every("/sources")]
    assert overview["verdicts"] == {verdict: verdicts.count(verdict) for verdict in overview["verdicts"]}
    assert overview["failures"] == {"not_found": 1}
    assert sum(step["flagged"] for step in overview["timeline"]) == job["flagged"] > 0
    assert 'pixsieve_jobs{state="done"} 1' in scanned.client("read").get("/metrics").text


def test_check_knows_a_flagged_url_by_any_spelling(scanned):
    paths = ["/img/1.jpg", "/%69mg/1.jp%67", "/img/%31.jpg", "/other/img/1.jpg", "/img/1.jpg%00"]
    answers = [scanned.get("/check", name=f"https://www.forum.test{path}")["blocked"] for path in paths]
    assert answers == [True, True, True, False, False]


def test_a_cursor_of_another_order_is_refused(scanned):
    after = scanned.get("/sources", limit=1, sort="source")["next"]
    assert scanned.api().get("/sources", params={"after": after}).status_code == 422


def test_an_override_is_set_explained_audited_and_removed(served):
    set_verdicts(served.store, "adult", ["site.test"])
    assert served.get("/check", name="https://www.site.test/page")["blocked"]
    new = {"action": "allow", "targets": ["site.test", "other.test"], "note": "a museum", "expires": "7d"}
    served.api().post("/overrides", json=new).raise_for_status()
    answer = served.get("/check", name="site.test")
    assert (answer["blocked"], answer["author"], answer["note"]) == (False, "admin token", "a museum")
    assert [row["target"] for row in served.every("/overrides", limit=1)] == ["other.test", "site.test"]
    assert served.every("/sources")[0]["override"] == "allow"
    assert [served.api().delete("/overrides?target=site.test").status_code for _ in range(2)] == [200, 404]
    assert [row["action"] for row in served.every("/audit", name="site", limit=1)] == ["unallow", "allow"]
    assert served.get("/check", name="site.test")["blocked"]


def test_one_bad_target_sets_no_override(lite):
    reply = lite.api().post("/overrides", json={"action": "block", "targets": ["site.test", "github.io"]})
    assert (reply.status_code, "shared" in reply.json()["detail"]) == (422, True)
    assert lite.every("/overrides") == []


def test_a_policy_that_changes_verdicts_waits_for_confirmation(lite):
    set_verdicts(lite.store, "adult", ["site.test"])  # on no evidence, so any new judging overturns it
    asked = lite.api().patch("/policy", json={"min_flags": 9})
    assert (asked.status_code, asked.json()["changes"]) == (
        409,
        [{"source": "site.test", "old": "adult", "new": "unknown"}],
    )
    assert lite.get("/policy")["min_flags"] == 5
    lite.api().patch("/policy", json={"min_flags": 9, "confirm": True}).raise_for_status()
    assert lite.get("/policy")["min_flags"] == 9
    assert [(row["kind"], row["author"]) for row in lite.every("/audit")] == [
        ("policy", "admin token"),
        ("token", ""),
    ]


def test_an_upload_is_classified_under_the_policy_and_not_stored(pixsieve, cache_dir):
    with serving(pixsieve.database_url, cache_dir=cache_dir) as server:

        def classify(content):
            return server.api("submit").post("/classify", files={"file": ("a.png", content)}).json()

        portrait = saved(photo())
        assert classify(portrait)["outcome"] == "clear"
        server.api().patch("/policy", json={"flags": ["face"]}).raise_for_status()
        assert classify(portrait)["outcome"] == "flagged"
        film = classify(clip([title_card(), photo()], size=(320, 320), rate=1, key_every=1))
        assert (film["outcome"], film["frame_time"]) == ("flagged", 1)
        assert classify(pdf([None, photo()]))["pdf_page"] == 2
        assert classify(b"some text")["reason"] == "not_an_image"
        assert server.every("/images") == server.every("/sources") == []
