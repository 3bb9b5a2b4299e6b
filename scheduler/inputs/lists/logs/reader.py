"""From the lines of any supported log to the hosts that they ask for."""

from collections.abc import Iterable, Iterator

from scheduler.inputs.lists.entries import BadLine, Entry, Line, bad_line, is_comment_or_blank, json_object
from scheduler.inputs.lists.hosts import host_in
from scheduler.inputs.lists.logs.requests import Asked, Program, Request
from scheduler.inputs.lists.logs.resolvers import ResolverLog, adguard_request, resolver_note
from scheduler.inputs.lists.logs.squid import squid_request
from scheduler.inputs.lists.logs.syslog import Message, without_prefix
from scheduler.inputs.lists.logs.zeek import ZeekTables, is_zeek_row, zeek_request


class LogReader:
    """For one file, whose lines may come from several programs."""

    def __init__(self) -> None:
        self._resolvers, self._zeek = ResolverLog(), ZeekTables()

    def request(self, message: Message) -> Request | None:
        """None if the line is of no log that we know."""
        text = message.text
        if text.startswith("{"):
            record = json_object(text) or {}
            return adguard_request(record) or zeek_request(record)
        if "\t" in text and (request := self._zeek.request(text)):
            return request
        if text.startswith("#"):
            return None
        return squid_request(text) or self._resolvers.request(text) or resolver_note(message)

    def read(self, lines: Iterable[Line]) -> Iterator[Entry | BadLine]:
        """One entry for each request or query, so that traffic can be counted. Local names are among them."""
        for found in self.asked(lines):
            yield found if isinstance(found, BadLine) else Entry(found[0], found[1].host)

    def asked(self, lines: Iterable[Line]) -> Iterator[tuple[int, Asked] | BadLine]:
        """The same, each with the number of its line."""
        for number, line in lines:
            message = without_prefix(line)
            if (request := self.request(message)) is None:
                if is_zeek_row(message.text):
                    yield BadLine(number, "a row of a Zeek log that fits no #fields line above it")
                elif not is_comment_or_blank(message.text):
                    yield bad_line(number, line, "not a line of a proxy or DNS log that pixsieve reads")
            elif request.target.startswith("/"):
                yield BadLine(number, "the request names no host; is this a web server's log?")
            elif request.target and (host := _host_of(request)):
                yield number, Asked(host, hash(request.client))


def _host_of(request: Request) -> str | None:
    host = host_in(request.target)
    return host if host and host.strip("[]") != request.client.lower() else None


def programs_in(lines: Iterable[Line]) -> list[Program] | None:
    """Which programs wrote these lines, as far as we know them. None if the lines are no log."""
    reader, is_log, programs = LogReader(), False, dict[Program, None]()
    for _, line in lines:
        message = without_prefix(line)
        if request := reader.request(message):
            programs[request.program] = None
        is_log = is_log or message.program is not None or is_zeek_row(message.text)
    return list(programs) if programs or is_log else None
