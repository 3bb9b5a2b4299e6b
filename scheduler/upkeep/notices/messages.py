"""Mail and chat, through Apprise."""

from collections.abc import Mapping, Sequence
from typing import Any

from reports.changes.wording import message_for
from scheduler.upkeep.notices.deliveries import Undelivered
from store.errors import BadValue

TIMEOUT_SECONDS = 30


class Channel:
    changes_at_once = 10_000
    rest_seconds = 300.0
    """After a message. What changes meanwhile is gathered into the next, or a bulk job would flood people."""

    def __init__(self, url: str, purpose: str) -> None:
        """`purpose` is the setting that names it. A URL in two settings is two recipients."""
        from apprise import Apprise, AppriseAsset

        self.identity = f"{purpose} {url}"
        # Its usual logo would be loaded from its makers' site by whoever opens a message.
        asset = AppriseAsset(
            app_id="pixsieve", app_desc="pixsieve", app_url="", image_url_mask="", image_url_logo=""
        )
        service = Apprise.instantiate(url, asset=asset)
        if service is None:
            raise BadValue(
                f"Apprise does not understand the entry of the setting {purpose} that begins with "
                f"{url.partition(':')[0][:16]!r}. docs/notices.md has examples."
            )
        self.name = f"{service.service_name} ({purpose})"
        self._takes_files = service.attachment_support
        self._apprise = Apprise(service, asset=asset)

    def send(self, changes: Sequence[Mapping[str, Any]]) -> None:
        self.say(*message_for(changes))

    def say(self, title: str, body: str, page: str | None = None) -> None:
        """The `page` goes along as a file, where the service takes files."""
        from apprise import NotifyFormat
        from apprise.attachment.memory import AttachMemory

        file = AttachMemory(page, "digest.html", "text/html") if page and self._takes_files else None
        if not self._apprise.notify(
            body, title, body_format=NotifyFormat.TEXT, attach=file, timeout=TIMEOUT_SECONDS
        ):
            raise Undelivered("the service did not take the message; Apprise's warning in the log says why")
