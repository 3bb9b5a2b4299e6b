"""Carrying a form out once, however often it arrives, and confirming it.

A page gives each of its forms a random number. The first request with that number and those values does the
work and leaves a receipt. Any other waits for the receipt, and is led to the same page.
"""

import asyncio
import hashlib
import json
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from pixsieve.api.context import Server
from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN, SIGN_OUT
from pixsieve.dashboard.addresses import DONE, amended, go_to, local
from pixsieve.dashboard.forms import receipts
from pixsieve.dashboard.forms.receipts import Receipt
from pixsieve.dashboard.forms.refusals import PageAgain, Refusal
from store.database import Store
from store.errors import Conflict

PATIENCE_SECONDS = 60
LOOK_SECONDS = 0.2


class Interruption(Conflict):
    """The form is not carried out, and this is the reply: a question, or the way to an earlier receipt."""

    def __init__(self, reply: Response) -> None:
        self.reply = reply


@dataclass
class Sending:
    store: Store
    key: str
    cookie: str
    page: str
    """Where the form stood."""
    settled: bool = False

    def done(self, message: str, address: str | None = None, *, secret: str = "", **more: Any) -> Response:
        """Confirm it at `address`, or on the form's own page. `more` are the other fields of a Receipt."""
        sealed = _masked(secret.encode(), self.cookie, self.key).hex()
        receipt = Receipt(local(address or self.page), message, sealed=sealed, **more)
        receipts.settle(self.store, self.key, receipt)
        self.settled = True
        return _lead_to(receipt, self.key)


async def send_once(request: Request, server: Server) -> AsyncIterator[None]:
    if request.method != "POST" or request.scope["path"] in (SIGN_IN, SIGN_OUT):
        yield
        return
    form, store, token_id = await request.form(), server.store, request.state.caller.token_id
    if "cancel" in form:  # the answer to a question, whose warning need not be given again
        typed = {"page": "/", **request.state.typed, "seen": ""}
        raise Interruption(PageAgain(Refusal(typed, "")))
    key = _key_of(request.scope["path"], form, token_id)
    await _wait_for_turn(store, key, token_id)
    page = str(form.get("page", "/"))
    request.state.sending = sending = Sending(store, key, request.cookies.get(SESSION_COOKIE, ""), page)
    try:
        yield
    except Exception:
        await run_in_threadpool(receipts.release, store, key)
        raise
    if not sending.settled:
        await run_in_threadpool(sending.done, "")


async def _sending(request: Request) -> Sending:
    sending: Sending = request.state.sending
    return sending


Sent = Annotated[Sending, Depends(_sending)]


def receipt_for(request: Request) -> Receipt | None:
    """The one that this page's address names, if it is the caller's own."""
    key, caller = request.query_params.get(DONE, ""), getattr(request.state, "caller", None)
    if not (caller and key.isalnum()):
        return None
    receipt = receipts.find(request.app.state.service.store, key, caller.token_id)
    if not (receipt and receipt.sealed):
        return receipt
    secret = _masked(bytes.fromhex(receipt.sealed), request.cookies.get(SESSION_COOKIE, ""), key)
    is_own = secret.isascii() and secret.decode().isprintable()  # another session gets noise
    return replace(receipt, details={**receipt.details, "secret": secret.decode() if is_own else None})


async def _wait_for_turn(store: Store, key: str, token_id: int) -> None:
    for _ in range(round(PATIENCE_SECONDS / LOOK_SECONDS)):
        if await run_in_threadpool(receipts.claim, store, key, token_id):
            return
        if receipt := await run_in_threadpool(receipts.find, store, key, token_id):
            raise Interruption(_lead_to(receipt, key))
        await asyncio.sleep(LOOK_SECONDS)
    raise Conflict("This form was sent before, and has had no answer yet. See whether it took effect.")


def _key_of(path: str, form: FormData, token_id: int) -> str:
    values = [
        (name, value if isinstance(value, str) else (value.filename, value.size))
        for name, value in form.multi_items()
    ]
    once = form.get("once") or secrets.token_hex()
    return hashlib.sha256(json.dumps([token_id, path, str(once), values]).encode()).hexdigest()[:32]


def _lead_to(receipt: Receipt, key: str) -> Response:
    return go_to(amended(receipt.address, **{DONE: key}))


def _masked(data: bytes, cookie: str, key: str) -> bytes:
    """Its own inverse. The store has only a hash of the cookie, so a copy of the store gives nothing away."""
    mask = hashlib.shake_256(f"receipt {key} {cookie}".encode()).digest(len(data))
    return bytes(one ^ other for one, other in zip(data, mask, strict=True))
