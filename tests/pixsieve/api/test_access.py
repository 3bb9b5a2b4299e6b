"""Who may do what."""

import hashlib
import re
import sqlite3

import pytest
from fastapi.routing import iter_route_contexts

from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import revoke_token
from tests.support.server import serving

OPEN = None
NEEDS = {
    OPEN: "GET /health, GET /openapi.json, HEAD /openapi.json, GET /sign-in, POST /sign-in",
    "feed": "GET /feeds/{format}, HEAD /feeds/{format}, POST /sign-out",
    "read": """GET /metrics, GET /api/v1/jobs, GET /api/v1/jobs/{job_id:int}, GET /api/v1/sources,
        GET /api/v1/sources/{name:path}, GET /api/v1/evidence, GET /api/v1/images, GET /api/v1/check,
        GET /api/v1/overrides, GET /api/v1/audit, GET /api/v1/policy, GET /api/v1/workers,
        GET /api/v1/overview, GET /, GET /jobs, GET /jobs/{job_id:int}, GET /sources, GET /source,
        GET /changes, GET /changes/digest, GET /watches, GET /lists,
        GET /api/v1/subscriptions, GET /api/v1/brake,
        GET /review, GET /overrides, GET /audit, GET /api/v1/changes, GET /api/v1/watches, GET /subscribe,
        GET /tokens, GET /jobs/new""",
    "submit": """POST /api/v1/jobs, POST /api/v1/jobs/upload, POST /api/v1/jobs/{job_id}/{action},
        POST /api/v1/events/s3,
        POST /api/v1/classify, POST /jobs/new, POST /jobs/{job_id}/{action}""",
    "admin": """POST /api/v1/overrides, DELETE /api/v1/overrides, PATCH /api/v1/policy, POST /overrides,
        POST /lists, POST /lists/refresh, POST /lists/remove, POST /lists/confirm,
        PUT /api/v1/subscriptions/{name}, DELETE /api/v1/subscriptions/{name},
        POST /api/v1/subscriptions/{name}/refresh, POST /api/v1/brake/confirm,
        POST /subscribe, POST /overrides/undo, POST /tokens, POST /tokens/revoke,
        POST /api/v1/reviews, DELETE /api/v1/reviews""",
}
ROUTES = {tuple(route.split()): scope for scope, routes in NEEDS.items() for route in routes.split(",")}
VALUES = {"format": "domains", "job_id": "1", "action": "pause", "name": "site.test"}


@pytest.fixture(scope="module")
def server(new_pixsieve):
    with serving(new_pixsieve().database_url) as served:
        yield served


def filled(path):
    return re.sub(r"\{(\w+)[^}]*}", lambda found: VALUES[found[1]], path)


def is_refused(reply):
    to_sign_in = (
        reply.headers.get("location", "").startswith("/sign-in") and "set-cookie" not in reply.headers
    )
    return (
        reply.status_code == 401 or to_sign_in or (reply.status_code == 403 and "This form" not in reply.text)
    )


def test_the_table_of_this_file_holds_every_route(server):
    found = {
        (method, route.path) for route in iter_route_contexts(server.app.routes) for method in route.methods
    }
    assert found == set(ROUTES)


@pytest.mark.parametrize("scope", [None, *Scope])
def test_every_route_admits_exactly_the_scopes_that_it_should(server, scope):
    for (method, path), needed in ROUTES.items():
        reply = server.client(scope).request(method, filled(path))
        may = needed is OPEN or (scope is not None and scope.includes(Scope(needed)))
        assert reply.status_code < 500
        assert is_refused(reply) != may, (method, path, reply.status_code)


@pytest.mark.parametrize("scope", [Scope.READ, Scope.SUBMIT, Scope.ADMIN])
def test_a_session_has_its_tokens_scope_on_pages_and_none_in_the_api(server, scope):
    client, csrf = server.session(scope)
    for (method, path), needed in ROUTES.items():
        if needed is not OPEN and path != "/sign-out":
            reply = client.request(method, filled(path), data={"csrf": csrf})
            may = scope.includes(Scope(needed)) and not path.startswith(("/api", "/feeds", "/metrics"))
            assert is_refused(reply) != may, (method, path, reply.status_code)


@pytest.mark.parametrize("path", ["/docs", "/redoc", "/api/v1/nothing", "/health/", "/static/style.css"])
def test_an_address_with_no_route_is_closed_too(server, path):
    assert is_refused(server.client().get(path))
    assert server.client("read").get(path).status_code == 404


@pytest.mark.parametrize("header", ["Bearer", "Bearer pxs_0", "Basic YTpi", "Bearer é".encode("latin-1")])
def test_a_wrong_token_is_refused(server, header):
    reply = server.client().get("/api/v1/jobs", headers={"Authorization": header})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_only_a_feed_token_may_stand_in_a_url_and_only_for_a_feed(server):
    get = server.client().get
    assert get("/feeds/domains", params={"token": server.token("feed")}).status_code == 200
    assert get("/feeds/domains", params={"token": server.token("admin")}).status_code == 403
    assert get("/api/v1/jobs", params={"token": server.token("admin")}).status_code == 401


def test_revoking_a_token_ends_it_and_its_sessions_at_once(served):
    browser, _ = served.session("read")
    assert served.api("read").get("/jobs").status_code == browser.get("/jobs").status_code == 200
    revoke_token(served.store, "read token")
    assert is_refused(served.api("read").get("/jobs"))
    assert is_refused(browser.get("/jobs"))


def test_the_store_holds_only_hashes(lite):
    browser, _ = lite.session()
    dump = "".join(sqlite3.connect(lite.store.name).iterdump()).lower()
    for secret in (lite.token("admin"), browser.cookies["pixsieve_session"]):
        assert secret not in dump
        assert secret.encode().hex() not in dump
        assert hashlib.sha256(secret.encode()).hexdigest() in dump
