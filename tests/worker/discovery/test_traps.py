import pytest

from store.names.urls import parse_url
from worker.discovery.traps import is_trap, url_shape


def url(path):
    return parse_url(path, "http://a.test/")


@pytest.mark.parametrize(
    "path",
    [
        *("/a/b/a/b/a/b", "/1" * 20, "/?a=1&a=1&a=1", "/?" + "&".join(f"f{n}=1" for n in range(20))),
        *(
            "/calendar/2021/05",
            "/events/2021-05-01/",
            "/calendar/7",
            "/calendar.php?y=2021",
            "/archive/2999/01",
        ),
        *("/?month=5&year=2021", "/list?date=2021-05-01"),
    ],
)
def test_endless_paths_and_calendars_are_traps(path):
    assert is_trap(url(path))


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/2019/05/", "/2011/11/11/11", "/events/2019/05/sports-day", "/calendar", "/local/2019/05"),
        *("/gallery?year=2019&page=2", "/photos/album/photos/3", "/?m=201905", "/?tag=a&tag=b&tag=c"),
    ],
)
def test_archives_and_galleries_are_not(path):
    assert not is_trap(url(path))


def test_pages_of_one_kind_share_a_shape():
    assert url_shape(url("/post/12/0af3c9d1e?b=x&a=1")) == url_shape(url("/post/7/99ffee001?a=2&b=y"))
    assert len({url_shape(url(path)) for path in ("/post/1", "/tag/1", "/post/1?page=2", "/post")}) == 4
