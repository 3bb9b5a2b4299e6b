from scheduler.crawl.starts import starts_of, uses_of
from store.codes import Kind
from store.names.source_names import SourceNamer
from store.queue.job_options import JobOptions
from store.queue.visits import Shown, Visit

NAMER = SourceNamer(["social.test /u/*"])


def listed(url, final_url=None):
    pictures = [Shown(f"{url}{number}.jpg", "img") for number in range(20)]
    return Visit(Kind.LISTED, url, final_url=final_url or url, pictures=pictures)


def uses(visits, begun=(), **options):
    found = uses_of(starts_of(visits, NAMER), begun, JobOptions(**options))
    return [(use.start.site, use.start.visit.url, use.in_crawl, len(use.listed_pictures)) for use in found]


def test_a_front_page_begins_the_crawl_and_further_pages_stay_out_of_it():
    inner, front = "http://a.test/post/", "http://a.test/"
    assert uses([listed(inner), listed(front)]) == [("a.test", front, True, 0), ("a.test", inner, False, 8)]
    assert uses([listed(inner)], begun=["a.test"], all_images=True) == [("a.test", inner, False, 20)]


def test_the_pictures_of_an_inner_start_page_are_listed_unless_the_crawl_takes_them():
    page = [listed("http://a.test/post/")]
    assert [uses(page, **options)[0][2:] for options in ({}, {"all_images": True}, {"depth": 0})] == [
        (True, 8),
        (True, 0),
        (True, 0),
    ]


def test_a_front_page_that_redirects_away_concludes_for_both_sites():
    old, new = starts_of([listed("http://old.test/", "http://new.test/home")], NAMER)
    assert (old.site, old.visit.detail, old.visit.final_url) == ("old.test", "it redirects to new.test", None)
    assert (new.site, new.at_front) == ("new.test", False)


def test_a_tenant_has_a_front_page_of_its_own():
    [start] = starts_of([listed("http://social.test/u/dora/")], NAMER)
    assert (start.site, start.at_front) == ("social.test/u/dora", True)
