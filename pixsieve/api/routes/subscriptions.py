"""Subscribed lists, and what the brake holds."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from pixsieve.api.context import ADMIN, READ, Server, Text, Who
from pixsieve.api.models import Reply
from pixsieve.subscriptions.refreshing import BY_SETTINGS
from reports.blocklist.brake import list_holds
from reports.blocklist.overrides import bring_up_to_date
from reports.blocklist.publishing import confirm_list
from reports.blocklist.subscriptions import Subscription, list_subscriptions, make_due, subscribe, unsubscribe
from store.errors import Conflict

router = APIRouter(tags=["subscriptions"])


class NewSubscription(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: Text = Field(description="http or https, at a public address. It is never shown again.")
    hours: float = Field(24, description="Between refreshes.")
    column: Text | None = Field(None, description="The column of names, in a table.")


class SubscribedList(Reply):
    name: str
    location: str = Field(description="Of a URL, only the host.")
    made_by: str
    hours: float
    entries: int
    left_out: int
    remarks: list[str] = Field(description="Why the first few lines were left out.")
    updated: str | None
    checked: str | None
    problem: str | None = Field(description="Why the last refresh failed. The last version stays in force.")
    held: str | None = Field(description="Why the brake holds a newer version, or the list's end.")


class Ended(Reply):
    held: str | None = Field(description="Set if the brake keeps the list's names in the filters.")


class Hold(Reply):
    id: str
    why: str
    number: int
    names: list[str] = Field(description="The first few.")


class Confirmation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Text | None = Field(None, description="Of one hold. Leave it out for all.")


@router.get("/subscriptions", dependencies=READ, response_model=list[SubscribedList])
def get_subscriptions(server: Server) -> Any:
    with server.store.read() as connection:
        return list_subscriptions(connection)


@router.put("/subscriptions/{name}", dependencies=ADMIN, response_model=SubscribedList, status_code=202)
def put_subscription(name: Text, new: NewSubscription, server: Server, caller: Who) -> Any:
    """The service loads it in the background. `checked` and `problem` then say how that went."""
    subscribe(server.store, Subscription(name, new.url, "api", new.hours, new.column), caller.name)
    return _shown(name, server)


@router.post(
    "/subscriptions/{name}/refresh", dependencies=ADMIN, response_model=SubscribedList, status_code=202
)
def refresh_subscription(name: Text, server: Server) -> Any:
    """In the background."""
    make_due(server.store, name)
    return _shown(name, server)


@router.delete("/subscriptions/{name}", dependencies=ADMIN, response_model=Ended)
def delete_subscription(
    name: Text,
    server: Server,
    caller: Who,
    confirm: Annotated[bool, Query(description="Let it through the brake.")] = False,
) -> Any:
    if _shown(name, server)["made_by"] == BY_SETTINGS:
        raise Conflict(f"The list {name} is named in the settings. Take it out there.")
    return {"held": unsubscribe(server.store, name, caller.name, confirmed=confirm)}


@router.get("/brake", dependencies=READ, response_model=list[Hold])
def get_holds(server: Server) -> Any:
    """The changes that wait for a person."""
    bring_up_to_date(server.store)
    with server.store.snapshot() as connection:
        return list_holds(connection)


@router.post("/brake/confirm", dependencies=ADMIN, response_model=list[Hold])
def confirm_holds(confirmation: Confirmation, server: Server, caller: Who) -> Any:
    """Let changes through to all filters. The reply has those that still wait."""
    confirm_list(server.store, caller.name, confirmation.id)
    return get_holds(server)


def _shown(name: str, server: Server) -> dict[str, Any]:
    with server.store.read() as connection:
        return list_subscriptions(connection, name)[0]
