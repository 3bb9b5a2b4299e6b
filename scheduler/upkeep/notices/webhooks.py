"""Posting changes as JSON, signed as the Standard Webhooks specification has it."""

import base64
import binascii
import hmac
import json
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reports.changes.wording import defanged, message_for
from scheduler.upkeep.notices.deliveries import Undelivered
from store.errors import BadValue
from store.names.urls import BadUrl, parse_url

TIMEOUT_SECONDS = 10
SECRET_PREFIX = "whsec_"
SHORTEST_SECRET = 16
_HOW_TO_MAKE_ONE = 'Make one with: echo "whsec_$(openssl rand -base64 32)"'


@dataclass(frozen=True)
class Webhook:
    identity: str = field(repr=False)
    """Its URL."""
    secret: str = field(repr=False)
    ca_file: Path | None = None

    changes_at_once = 100
    rest_seconds = 0.0

    def __post_init__(self) -> None:
        try:
            parse_url(self.identity)
        except BadUrl:
            raise BadValue("Each entry of the setting webhooks must be an http or https URL.") from None
        if len(self._key) < SHORTEST_SECRET:
            raise BadValue(
                f"Webhooks are signed, so the setting webhook_secret needs at least {SHORTEST_SECRET} bytes. "
                + _HOW_TO_MAKE_ONE
            )

    @property
    def name(self) -> str:
        """Without the path, which often is a secret."""
        return f"the webhook at {parse_url(self.identity).origin}"

    def send(self, changes: Sequence[Mapping[str, Any]]) -> None:
        import httpx

        safe = [{**change, "reason": defanged(change["reason"])} for change in changes]
        body = json.dumps({"type": "changes", "text": "\n".join(message_for(changes)), "changes": safe})
        message_id, sent_at = f"changes-{changes[0]['id']}-{changes[-1]['id']}", str(int(time.time()))
        signature = hmac.digest(self._key, f"{message_id}.{sent_at}.{body}".encode(), "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        trusted = ssl.create_default_context()
        if self.ca_file:
            trusted.load_verify_locations(self.ca_file)
        try:
            # Streamed, so that the reply's body is never read.
            with httpx.stream(
                "POST", self.identity, content=body, headers=headers, timeout=TIMEOUT_SECONDS, verify=trusted
            ) as reply:
                if not reply.is_success:
                    raise Undelivered(f"it answered with HTTP {reply.status_code}")
        except httpx.HTTPError as error:
            raise Undelivered(str(error) or type(error).__name__) from None

    @property
    def _key(self) -> bytes:
        if not self.secret.startswith(SECRET_PREFIX):
            return self.secret.encode()
        try:
            return base64.b64decode(self.secret.removeprefix(SECRET_PREFIX), validate=True)
        except binascii.Error:
            raise BadValue(
                f"After {SECRET_PREFIX}, webhook_secret must be base64. {_HOW_TO_MAKE_ONE}"
            ) from None
