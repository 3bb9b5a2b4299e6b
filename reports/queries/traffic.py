"""What the watches have seen: how each is doing, and the visits to a source."""

from typing import Any

from sqlalchemy import Connection, func, literal_column, select

from reports.times import iso
from reports.verdicts.policy import DAY_SECONDS
from store.database import now
from store.schema.watching import traffic, visited_hosts, watches

WATCH_COLUMNS = ("watch", "running", "last_line", "lines", "unreadable", "problem")
SILENT_SECONDS = 120
"""A watch that has not been heard of for this long has stopped."""
IN_DEMAND = visited_hosts.c.demand > literal_column("0")  # as its index spells it


def list_watches(connection: Connection) -> list[dict[str, Any]]:
    time, found = now(connection), []
    for row in connection.execute(select(watches).order_by(watches.c.name)):
        running = time - row.checked_at < SILENT_SECONDS
        values = row.name, running, iso(row.last_line_at), row.lines, row.unreadable, row.problem
        found.append(dict(zip(WATCH_COLUMNS, values, strict=True)))
    return found


def waiting_hosts(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(visited_hosts).where(IN_DEMAND)).scalar_one()


def visits_by_day(connection: Connection, name: str) -> list[dict[str, Any]]:
    """By date in UTC, the oldest first. A day with no visit is left out."""
    query = select(traffic.c.day, traffic.c.visits).where(traffic.c.name == name).order_by(traffic.c.day)
    return [
        {"day": str(iso(day * DAY_SECONDS))[:10], "visits": visits}
        for day, visits in connection.execute(query)
    ]
