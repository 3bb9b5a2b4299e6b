"""`allow --file`, `block --file` and `check --log`."""

from pixsieve.cli.output import Format, print_rows, say
from pixsieve.name_files import count_requests, read_targets
from pixsieve.stores import existing_store
from reports.blocklist.check import TRAFFIC_COLUMNS, blocked_traffic
from reports.blocklist.publishing import current_list
from reports.blocklist.targets import Target


def targets_in(name: str, column: str | None, *, blocking: bool, removing: bool) -> list[Target]:
    return read_targets(name, column)


def replay(log: str, column: str | None, approved_only: bool | None, format: Format) -> None:

    rules = current_list(existing_store(), approved_only=approved_only).rules
    requests, bad_lines = count_requests(log, column)
    rows = list(blocked_traffic(rules, requests))
    print_rows(rows, format, TRAFFIC_COLUMNS)
    blocked = sum(row["requests"] for row in rows)
    say(
        f"Blocked: {blocked:,} of {requests.total():,} requests, to {len(rows):,} of {len(requests):,} hosts."
    )
    if partly := sum(count for host, count in requests.items() if rules.has_urls_on(host)):
        say(f"Requests to hosts that have rules for single URLs, judged here by the host alone: {partly:,}.")
    if bad_lines:
        say(f"Lines that could not be read: {bad_lines:,}.")
