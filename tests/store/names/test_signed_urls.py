import pytest

from store.names.signed_urls import without_signature
from store.names.urls import parse_url

RANDOM = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"


@pytest.mark.parametrize(
    "path",
    [
        "/a.jpg",
        "/a.jpg?w=200&h=100",
        "/get?id=7",
        f"/a.jpg?v={RANDOM}",
        f"/get?id={RANDOM}",
        "/p?author=ann",
        "/t?key=a/b.jpg",
        "/a;b",
    ],
)
def test_an_ordinary_url_stays_whole(path):
    url = parse_url(f"https://cdn.test{path}")
    assert without_signature(url) == url


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/a.jpg?token=x", "/a.jpg"),
        ("/a.jpg?w=2&Access%5FToken=x", "/a.jpg?w=2"),
        (f"/a.jpg?ex=65d903de&is=65c68ede&hm={RANDOM}", "/a.jpg"),
        (f"/a.jpg?{RANDOM}", None),
        (f"/avatar.png?u={RANDOM}", None),
        ("/get?t=7&sig=s", None),
        ("/get?t=7&sig=s&e=1800000000", "/get?t=7"),
        ("/blob?X-Amz-Credential=k%2Fd&X-Amz-Expires=60&X-Amz-Signature=s", "/blob"),
        ("/blob?Expires=1&Signature=s&Key-Pair-Id=k", "/blob"),
        ("/blob?sv=2024&sp=r&se=2027-01-31&sig=s", "/blob"),
        ("/get?sig=s&id=7", "/get?id=7"),
        ("/get?token=x&f=a.jpg", "/get?f=a.jpg"),
        ("/download?token=x", None),
        ("/download?size=large&token=x", None),
        ("/?Expires=1&Signature=s", None),
        ("/resize?url=https%3A%2F%2Fb.test%2Fa.jpg%3Ftoken%3Dx&w=640", None),
        ("/a.jpg;jsessionid=x", None),
    ],
)
def test_a_secret_is_dropped_only_if_the_rest_names_the_object(path, shown):
    found = without_signature(parse_url(f"https://cdn.test{path}"))
    assert (found and found.href) == (shown and f"https://cdn.test{shown}")
