"""Notifications from watched buckets."""

import logging
import re
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from pixsieve.api.context import SUBMIT, Server
from pixsieve.api.gate import S3_EVENTS
from pixsieve.api.models import Reply
from scheduler.watch.objects.events import add_events
from scheduler.watch.objects.messages import Subscription, read_message
from store.errors import BadValue

_SHELL_SAFE = re.compile(r"\w[\w:.-]{0,999}", re.ASCII)
_ANY_JSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}

log = logging.getLogger(__name__)
router = APIRouter(tags=["events"], dependencies=SUBMIT)


class Taken(Reply):
    accepted: int = Field(description="Objects that will be looked at.")
    ignored: int = Field(description="Objects that no watch covers.")


async def _body(request: Request) -> bytes:
    """Whatever its type: SNS calls its JSON plain text."""
    return await request.body()


@router.post(S3_EVENTS, status_code=HTTPStatus.OK, openapi_extra=_ANY_JSON)
def take_s3_events(server: Server, body: Annotated[bytes, Depends(_body)]) -> Taken:
    """From S3, MinIO, SNS or EventBridge. What is not watched is no error, or it would be sent again."""
    message = read_message(body)
    if isinstance(message, Subscription):
        if not all(map(_SHELL_SAFE.fullmatch, message)):
            raise BadValue("This is not the topic and the token of an SNS subscription.")
        log.warning("to confirm, run: aws sns confirm-subscription --topic-arn %s --token %s", *message)
        return Taken(accepted=0, ignored=0)
    accepted = server.store.write(lambda connection: add_events(connection, message)) if message else 0
    return Taken(accepted=accepted, ignored=len(message) - accepted)
