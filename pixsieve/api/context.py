"""What routes ask for by their parameters: the server's parts, the caller, and the common query values."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Security
from fastapi.security import HTTPBearer
from pydantic import StringConstraints

from pixsieve.api.feeds import Feeds
from pixsieve.api.gate import require
from pixsieve.api.runner import Runner
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import Caller
from pixsieve.settings import Settings
from store.codes import CLUSTER_POOL
from store.database import Store

MAX_TEXT_CHARACTERS = 8192
PAGE_ROWS, MAX_PAGE_ROWS = 100, 1000

_BEARER = HTTPBearer(auto_error=False, scheme_name="token", description="From `pixsieve token create`.")


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    feeds: Feeds
    runner: Runner | None = None
    """None if a cluster runs the jobs."""

    @property
    def pool(self) -> str | None:
        """The one whose jobs this server runs."""
        return CLUSTER_POOL if self.runner else None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Server = Annotated[Service, Depends(_service)]
Who = Annotated[Caller, Depends(_caller)]


def needs(scope: Scope) -> Any:
    """A dependency that refuses lesser tokens, and that names the scope in the OpenAPI document."""

    async def check(caller: Who, _: Annotated[object, Depends(_BEARER)]) -> None:
        require(caller, scope)

    return Security(check, scopes=[scope.value])


READ, SUBMIT, ADMIN = ([needs(scope)] for scope in (Scope.READ, Scope.SUBMIT, Scope.ADMIN))

# PostgreSQL cannot hold a NUL.
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARACTERS, pattern=r"^[^\x00]*$")]
JobId = Annotated[int, Path(ge=1, le=2**53)]
JobFilter = Annotated[int | None, Query(ge=1, le=2**53, description="Only what this job saw.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_ROWS)]
After = Annotated[Text | None, Query(description="The `next` of the page before.")]
AfterId = Annotated[int | None, Query(ge=0, le=2**53, description="The `next` of the page before.")]
