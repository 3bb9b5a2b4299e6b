"""What every request passes first. A route is closed unless it is named here, and no body is read before."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from urllib.parse import unquote_to_bytes

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as AsgiScope

from pixsieve.api.errors import Forbidden, Unauthorized
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import Caller, caller_by_session, caller_by_token
from store.database import Store
from store.errors import BadValue, UserError

API, FEEDS = "/api/v1", "/feeds"
S3_EVENTS = "/events/s3"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
OPEN_PATHS = frozenset({"/health", "/openapi.json", SIGN_IN})
SESSION_COOKIE = "pixsieve_session"


def is_page(request: Request) -> bool:
    """Whether a person's browser is meant to be at this address, rather than a program."""
    return not request.scope["path"].startswith(("/api/", f"{FEEDS}/", "/metrics", "/health"))


def takes_passwords(request: Request) -> bool:
    """SNS can send a token only as a Basic password, and only once it is asked for one."""
    return bool(request.scope["path"] == API + S3_EVENTS)


def require(caller: Caller, scope: Scope, what: str = "This") -> None:
    if not caller.scope.includes(scope):
        raise Forbidden(f"{what} needs a token with the {scope} scope, and yours has {caller.scope}.")


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        store: Store,
        headers: Mapping[str, str],
        refuse: Callable[[Request, Exception], Response],
    ) -> None:
        """`headers` go on every reply that does not set them itself."""
        self._app = app
        self._store = store
        self._headers = headers
        self._refuse = refuse

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        request, answer = Request(scope), self._app
        try:
            if scope["path"] not in OPEN_PATHS:
                await run_in_threadpool(self._admit, request)
        except UserError as error:
            answer = self._refuse(request, error)
        await answer(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> None:
        path = request.scope["path"]
        request.state.caller = caller = self._identify(request)
        if request.method not in ("GET", "HEAD") and path != SIGN_OUT:
            require(caller, Scope.SUBMIT)
        if "\0" in path or b"\0" in unquote_to_bytes(request.scope["query_string"]):
            raise BadValue("An address cannot hold a NUL character.")

    def _identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            caller = caller_by_token(self._store, token.strip())
        elif scheme.lower() == "basic" and takes_passwords(request):
            caller = caller_by_token(self._store, _password(token))
        elif request.scope["path"].startswith(f"{FEEDS}/") and "token" in request.query_params:
            caller = caller_by_token(self._store, request.query_params["token"])
            if caller and caller.scope is not Scope.FEED:
                raise Forbidden(
                    "Only a feed token may stand in a URL: `pixsieve token create NAME --scope feed`."
                )
        elif is_page(request) and SESSION_COOKIE in request.cookies:
            caller = caller_by_session(self._store, request.cookies[SESSION_COOKIE])
            request.state.by_cookie = True
        else:
            raise Unauthorized(
                "Send a token, as `Authorization: Bearer TOKEN`. `pixsieve token create` makes one."
            )
        if caller is None:
            raise Unauthorized("This token is unknown, or has been revoked.")
        return caller


def _password(credentials: str) -> str:
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""
