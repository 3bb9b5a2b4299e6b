"""The query logs of dnsmasq (Pi-hole), Unbound, BIND and AdGuard Home."""

import re
from collections.abc import Mapping
from typing import Any

from scheduler.inputs.lists.logs.requests import Program, Request, query
from scheduler.inputs.lists.logs.syslog import Message

_DNSMASQ = re.compile(r"query\[(?P<type>[\w=]++)\]\s++(?P<name>\S++)\s++from\s++(?P<client>\S*+)")
_BIND = re.compile(r": query: (?P<name>\S++) (?:IN|CH) (?P<type>\w++) [+-]")
_BIND_CLIENT = re.compile(r"\bclient (?:@\w++ )?([0-9a-f.:]++)")
_UNBOUND = re.compile(
    r"(?:info|query|reply): (?P<client>[0-9a-f.:]++) (?P<name>\S++) (?P<type>\w++) IN"
    r"(?:\s*+\Z|(?P<reply> [A-Z]++ \d))"
)
_PROGRAMS = {
    "dnsmasq": Program.DNSMASQ,
    "pihole": Program.DNSMASQ,
    "unbound": Program.UNBOUND,
    "named": Program.BIND,
}
# How each marks its lines in a file of its own.
_SIGNATURE = re.compile(
    r"(?:^|\s)(?P<tag>dnsmasq|pihole|unbound)(?:-\w++)?(?:\[\d++(?::\w++)?\]:?|:) "
    r"|^\d\d-\w{3}-\d{4} \d\d:\d\d:\d\d\.\d{3} |\bclient (?:@\w++ )?[0-9a-f.:]++#\d"
)


class ResolverLog:
    def __init__(self) -> None:
        self._unbound_logs_queries = False

    def request(self, text: str) -> Request | None:
        if found := _DNSMASQ.search(text):
            return query(Program.DNSMASQ, found["name"], found["type"], found["client"])
        if found := _BIND.search(text):
            return query(Program.BIND, found["name"], found["type"], _BIND_CLIENT.findall(text))
        if " IN" in text and (found := _UNBOUND.search(text)):
            # Unbound may log queries, replies or both, and each request must count once.
            if found["reply"] and self._unbound_logs_queries:
                return Request(Program.UNBOUND)
            self._unbound_logs_queries = not found["reply"]
            return query(Program.UNBOUND, found["name"], found["type"], found["client"])
        return None


def resolver_note(message: Message) -> Request | None:
    """Any other line that one of these programs wrote."""
    if message.program is not None:
        program = _PROGRAMS.get(message.program.rpartition("/")[2].partition("-")[0])
        return Request(program) if program else None
    if signature := _SIGNATURE.search(message.text):
        return Request(_PROGRAMS[signature["tag"] or "named"])
    return None


def adguard_request(record: Mapping[str, Any]) -> Request | None:
    """A line of `querylog.json`, or an entry of the same log as the API gives it."""
    if "QH" in record and "QT" in record:
        return query(Program.ADGUARD_HOME, record["QH"], record["QT"], record.get("IP"))
    if isinstance(question := record.get("question"), dict) and "elapsedMs" in record:
        name = question.get("name", question.get("host"))
        return query(Program.ADGUARD_HOME, name, question.get("type"), record.get("client"))
    return None
