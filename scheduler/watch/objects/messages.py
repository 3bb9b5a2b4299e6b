"""Reading S3 event notifications: S3's own form, which MinIO shares, EventBridge's, and SNS's envelope."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from store.errors import BadValue
from store.names.s3_urls import ObjectName

MAX_KEY_BYTES = 1024
_NOT_AN_EVENT = "This is not an S3 event notification, an EventBridge event, or an SNS message with one."


class Subscription(NamedTuple):
    """SNS waits for this to be confirmed. That is left to a person: we fetch no URL that a message names."""

    topic: str
    token: str


def read_message(body: bytes) -> list[str] | Subscription:
    """The URLs of the objects that may have changed. A test of the connection has none."""
    try:
        message = json.loads(body or "{}")
        match message:
            case {"Type": "SubscriptionConfirmation", "TopicArn": str(topic), "Token": str(token)}:
                return Subscription(topic, token)
            case {"Type": "Notification", "Message": str(inner)}:
                message = json.loads(inner)
    except (ValueError, RecursionError):
        raise BadValue(_NOT_AN_EVENT) from None
    return list(dict.fromkeys(name.url for name in _names(message) if _can_exist(name)))


def _names(message: Any) -> Iterator[ObjectName]:
    match message:
        case {"Records": list(records)}:
            for record in records:
                match record:
                    case {"eventName": str(event)} if "ObjectAccessed" in event:  # such as our own reads
                        pass
                    case {"s3": {"bucket": {"name": str(bucket)}, "object": {"key": str(key)}}}:
                        yield ObjectName(bucket, unquote_plus(key))
        case {"detail": {"bucket": {"name": str(bucket)}, "object": {"key": str(key)}}}:
            # The key is tried both as it stands and decoded: the wrong spelling only costs a look.
            yield from (ObjectName(bucket, spelling) for spelling in (key, unquote_plus(key)))
        case {"Event": "s3:TestEvent"} | {"Type": "UnsubscribeConfirmation"}:
            pass
        case _ if message != {}:
            raise BadValue(_NOT_AN_EVENT)


def _can_exist(name: ObjectName) -> bool:
    is_text = name.url.encode(errors="replace").decode() == name.url and "\0" not in name.url
    return is_text and "/" not in name.bucket and 0 < len(name.key.encode()) <= MAX_KEY_BYTES
