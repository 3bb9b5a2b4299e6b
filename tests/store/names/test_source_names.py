import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.names.shared_hosts import BadSharedHost, to_ascii
from store.names.source_names import Source, SourceKind, SourceNamer
from store.names.urls import parse_url

NAMER = SourceNamer(
    [
        "# the operator's own",
        "",
        "CDN.example  # no tenants",
        "blogs.hoster.example subdomain",
        "img.blogs.hoster.example",
        "www.forum.example /u/* /@*",
        "s3.*.cloud.example subdomain /*",
    ]
)


@pytest.mark.parametrize(
    ("url", "name", "kind"),
    [
        ("www.a.test:8080/x", "a.test", "host"),
        ("img.a.test./x", "img.a.test", "host"),
        ("192.0.2.1:81", "192.0.2.1", "host"),
        ("[2001:db8::1]", "2001:db8::1", "host"),
        ("localhost:81", "localhost", "host"),
        ("www.test", "test", "shared"),
        ("co.uk", "co.uk", "shared"),
        ("a.github.io/x", "a.github.io", "host"),
        ("www.github.io", "github.io", "shared"),
        ("windows.net", "windows.net", "shared"),
        ("a.blob.core.windows.net/c/k", "a.blob.core.windows.net", "host"),
        ("s3.amazonaws.com/", "s3.amazonaws.com", "shared"),
        ("s3.amazonaws.com/b?list-type=2", "s3.amazonaws.com/b", "tenant"),
        ("s3.xx-new-9.amazonaws.com/b/k", "s3.xx-new-9.amazonaws.com/b", "tenant"),
        ("b.s3.xx-new-9.amazonaws.com/k", "b.s3.xx-new-9.amazonaws.com", "host"),
        ("s3-b.s3.amazonaws.com/k", "s3-b.s3.amazonaws.com", "host"),
        ("xx-new-9.amazonaws.com", "xx-new-9.amazonaws.com", "shared"),
        (
            "storage.googleapis.com/download/storage/v1/b/b/o/k",
            "storage.googleapis.com/download/storage/v1/b/b",
            "tenant",
        ),
        ("fonts.googleapis.com/x", "fonts.googleapis.com", "shared"),
        ("1.bp.blogspot.com/x", "1.bp.blogspot.com", "shared"),
        ("edge7.cdn.example/x", "edge7.cdn.example", "shared"),
        ("www.ann.blogs.hoster.example/", "ann.blogs.hoster.example", "host"),
        ("1.img.blogs.hoster.example/", "1.img.blogs.hoster.example", "shared"),
        ("hoster.example", "hoster.example", "shared"),
        ("shop.hoster.example", "shop.hoster.example", "host"),
        ("www.forum.example/u/ann/1.jpg", "forum.example/u/ann", "tenant"),
        ("forum.example/@ann", "forum.example/@ann", "tenant"),
        ("forum.example/u/", "forum.example", "shared"),
        ("s3.north.cloud.example/b/k", "s3.north.cloud.example/b", "tenant"),
        ("north.cloud.example", "north.cloud.example", "shared"),
    ],
)
def test_a_url_belongs_to_its_host_or_to_the_tenant(url, name, kind):
    assert NAMER.source_of(parse_url(f"https://{url}")) == Source(name, SourceKind(kind))


@pytest.mark.parametrize(
    "line", ["https://a.example", "a.example subdomains", "a.example /users/", "*", "a.*"]
)
def test_a_bad_line_is_refused_and_quoted(line):
    with pytest.raises(BadSharedHost) as caught:
        SourceNamer([line])
    assert line in str(caught.value)


@given(
    st.lists(st.sampled_from(["a", "www", "s3", "img", "blogs", "core", "blob", "us-east-1"]), max_size=4),
    st.sampled_from(["hoster.example", "cloud.example", "amazonaws.com", "windows.net", "kobe.jp"]),
)
def test_a_name_that_may_be_listed_has_no_shared_host_below_it(labels, domain):
    host = ".".join([*labels, domain])
    if NAMER.is_shared(host):
        parts = host.split(".")
        assert all(NAMER.is_shared(".".join(parts[start:])) for start in range(len(parts)))


def test_the_public_suffix_cases_pass(data):
    lines = (data / "crawl/public-suffix/tests.txt").read_text().splitlines()
    cases = [line.split() for line in lines if line and not line.startswith(("//", ".", "null"))]
    wrong = [host for host, site in cases if NAMER.is_shared(to_ascii(host)) != (site == "null")]
    assert len(cases) > 60
    assert wrong == ["www.ck", "www.www.ck"]  # "www." is folded in, which leaves a top-level domain


def test_an_overlong_path_names_no_tenant():
    namer = SourceNamer(["files.example /*"])
    assert namer.source_of(parse_url(f"https://files.example/{'a' * 255}/x.jpg")).kind == "tenant"
    assert namer.source_of(parse_url(f"https://files.example/{'a' * 256}/x.jpg")) == (
        "files.example",
        "shared",
    )
