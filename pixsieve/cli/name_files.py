"""`allow --file`, `block --file` and `check --log`."""

from collections import Counter

from pixsieve.cli.output import Format, print_rows, say
from pixsieve.name_files import NameFile, count_requests, covered_by, read_names
from pixsieve.policies import ready_store
from pixsieve.settings import load_settings
from pixsieve.stores import existing_store
from reports.blocklist.check import TRAFFIC_COLUMNS, blocked_traffic
from reports.blocklist.publishing import current_list
from reports.blocklist.rules import identity_of
from reports.blocklist.rulings import Action, list_overrides
from reports.blocklist.targets import Target, parse_target
from scheduler.inputs.lists.hosts import is_local
from store.errors import UserError
from store.names.urls import is_address

NAMES_SHOWN = 5


def targets_in(
    name: str, column: str | None, *, blocking: bool, removing: bool, confirmed: bool
) -> list[Target]:
    """What the file has for this command. An exception never becomes a block, nor a block an allow."""
    found = read_names(name, column)
    for remark in found.remarks:
        say(remark)
    own, others = (found.blocks, found.exceptions) if blocking else (found.exceptions, found.blocks)
    taken = list(dict.fromkeys([*found.unsided, *own]))
    kind, command = ("exceptions", "allow") if blocking else ("blocks", "block")
    other_command = f"`pixsieve {command} --file {name}`"
    if not taken:
        raise UserError(f"Nothing was changed: {name} holds only {kind}, which {other_command} takes.")
    if found.unsided and not (blocking or removing):
        _doubt_allows(name, found, confirmed=confirmed)
    reached = [] if removing else covered_by(taken, others)
    if blocking and (shut := _not_allowed(reached)):
        raise UserError(
            f"Nothing was changed: {name} makes exceptions that its blocks would shut ({_some(shut)}). "
            f"Run {other_command} first, or take them out of the file."
        )
    if others:
        say(f"The file's {kind} were left for {other_command}: {len(set(others)):,}.")
    if reached and not blocking:
        say(f"Unless you block them, these are open with the names above them: {_some(reached)}.")
    return taken


def replay(log: str, column: str | None, approved_only: bool | None, format: Format) -> None:
    """Fails if it read too little of the log to call it clear."""
    rules = current_list(existing_store(), approved_only=approved_only).rules
    traffic = count_requests(log, column)
    say(f"Reading {log} {traffic.read_as}.")
    requests = Counter(
        {
            host: n
            for host, n in traffic.requests.items()
            if not is_local(host) or rules.for_host(host).blocked
        }
    )
    if not requests:
        raise UserError(
            f"Nothing was checked: {log} shows no request for a web site, and {traffic.bad_lines:,} of "
            "its lines could not be read. Is it a proxy's or a resolver's log, with query logging on?"
        )
    rows = list(blocked_traffic(rules, requests))
    print_rows(rows, format, TRAFFIC_COLUMNS)
    blocked = sum(row["requests"] for row in rows)
    say(
        f"Blocked: {blocked:,} of {requests.total():,} requests, to {len(rows):,} of {len(requests):,} hosts."
    )
    if partly := sum(count for host, count in requests.items() if rules.has_urls_on(host)):
        say(f"Requests to hosts that have rules for single URLs, judged here by the host alone: {partly:,}.")
    if nameless := sum(count for host, count in requests.items() if is_address(host)):
        say(f"Requests that name only an address, so that no rule for a name could match: {nameless:,}.")
    if traffic.bad_lines > requests.total():
        raise UserError(f"Most of {log} was not checked: {traffic.bad_lines:,} lines could not be read.")
    if traffic.bad_lines:
        say(f"Lines that could not be read: {traffic.bad_lines:,}.")


def _doubt_allows(name: str, found: NameFile, *, confirmed: bool) -> None:
    """Some of our own lists of blocks look like any list of names, so what they name must give them away."""
    rules = current_list(ready_store(load_settings())).rules
    named = {target.identity for target in found.unsided}
    hosts = {*rules.addresses, *(domain for domain, blocked in rules.domains.items() if blocked)}
    urls = {identity_of(entry.href) for entry in rules.urls if entry.blocked}
    is_our_list = any(len(named & listed) > max(1, len(listed) / 2) for listed in (hosts, urls))
    if (is_our_list or found.is_for_squid) and not confirmed:
        why = (
            "names most of what is blocked"
            if is_our_list
            else "is for Squid, and is not marked as exceptions"
        )
        raise UserError(
            f"Nothing was changed: {name} {why}, so it may be a list of blocks. Add --yes to allow it all."
        )
    if opened := [target for target in found.unsided if target.identity in hosts or target.identity in urls]:
        say(f"These are on the blocklist, and the file is taken to allow them: {_some(opened)}.")


def _not_allowed(targets: list[Target]) -> list[Target]:
    if not targets:
        return []
    with ready_store(load_settings()).read() as connection:
        allowed = {
            parse_target(row["target"]).identity for row in list_overrides(connection, action=Action.ALLOW)
        }
    return [target for target in targets if target.identity not in allowed]


def _some(targets: list[Target]) -> str:
    names = list(dict.fromkeys(target.name for target in targets))
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
