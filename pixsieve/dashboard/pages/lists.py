"""The subscribed lists, and the changes that the brake holds."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import ADMIN, READ, Server, Text, Who
from pixsieve.api.routes import subscriptions as api
from pixsieve.dashboard.forms.questions import Answer, question
from pixsieve.dashboard.forms.sending import Sent
from pixsieve.dashboard.rendering import render
from pixsieve.subscriptions.refreshing import BY_SETTINGS
from store.errors import Conflict

router = APIRouter()

Field = Annotated[Text, Form()]


@router.get("/lists", dependencies=READ)
def lists(request: Request, server: Server) -> Response:
    shown = {"holds": api.get_holds(server), "lists": api.get_subscriptions(server)}
    return render(request, "lists.html", **shown, by_settings=BY_SETTINGS)


@router.post("/lists", dependencies=ADMIN)
def subscribe(server: Server, caller: Who, sent: Sent, name: Field, url: Field) -> Response:
    name = "-".join(name.lower().split())
    if any(one["name"] == name for one in api.get_subscriptions(server)):
        raise Conflict(
            f"There is a list named {name} already. Choose another name, or remove that one first."
        )
    api.put_subscription(name, api.NewSubscription.model_validate({"url": url.strip()}), server, caller)
    undo = {"name": name, "sure": "true"}
    return sent.done(
        f"Subscribed to {name}. It is being fetched.", "/lists", undo_at="/lists/remove", undo=undo
    )


@router.post("/lists/refresh", dependencies=ADMIN)
def refresh(server: Server, sent: Sent, name: Field) -> Response:
    api.refresh_subscription(name, server)
    return sent.done(f"The list {name} is being fetched again.", "/lists")


@router.post("/lists/remove", dependencies=ADMIN)
def remove(
    request: Request,
    server: Server,
    caller: Who,
    sent: Sent,
    name: Field,
    sure: Annotated[bool, Form()] = False,
) -> Response:
    if not sure:
        text = (
            "The sites that only this list blocks will open. Its address is forgotten, so there is no undo."
        )
        raise question(
            request, f"Remove the list {name}?", text, [Answer("Remove it", "sure", "true", "block")]
        )
    api.delete_subscription(name, server, caller, confirm=True)
    return sent.done(f"Removed the list {name}.", "/lists")


@router.post("/lists/confirm", dependencies=ADMIN)
def confirm(server: Server, caller: Who, sent: Sent, hold: Field, number: Annotated[int, Form()]) -> Response:
    """`number` is the size of the hold that the person saw."""
    if (hold, number) not in [(one["id"], one["number"]) for one in api.get_holds(server)]:
        raise Conflict(
            "What waits has changed since you loaded the page, so nothing was let through. Look again."
        )
    api.confirm_holds(api.Confirmation(id=hold), server, caller)
    return sent.done("The change is let through. Filters get it when they next fetch the list.", "/lists")
