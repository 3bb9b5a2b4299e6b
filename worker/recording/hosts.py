"""Telling the scheduler what a batch has learnt about its hosts."""

from sqlalchemy import Connection, delete, select, update

from store.bulk import among, insert_rows, update_rows
from store.keys import lane_key
from store.schema.queue import grants, hosts, lanes
from worker.results import Report
from worker.work import Work

_LATER = "not_before = excluded.not_before WHERE excluded.not_before > hosts.not_before"


def record_hosts(connection: Connection, work: Work, report: Report, time: float) -> None:
    _record_news(connection, work, report, time)
    pauses = [(host, time + seconds) for host, seconds in sorted(report.pauses.items())]
    insert_rows(connection, hosts, "name not_before", pauses, _LATER)
    if report.load is None:
        return
    mine = grants.c.batch_id == work.batch_id
    if done := [host for host, running in report.released.items() if not running]:
        connection.execute(delete(grants).where(mine, among(connection, grants.c.host, done)))
    for host, running in report.released.items():
        if running:
            connection.execute(
                update(grants).where(mine, grants.c.host == host).values(connections=running, share=0)
            )


def _record_news(connection: Connection, work: Work, report: Report, time: float) -> None:
    heard = {lane_key(work.job_id, origin): news for origin, news in report.news.items()}
    if not heard:
        return
    columns = "id answered opened failures down_since down_reason"
    rows, robots = [], []
    query = select(*(lanes.c[name] for name in columns.split())).where(among(connection, lanes.c.id, heard))
    for old in connection.execute(query):
        news = heard[old.id]
        failures = news.failures + (0 if news.answered else old.failures)
        down_since = (time if news.answered or not old.failures else old.down_since) if failures else None
        opened = old.opened if news.opened is None else news.opened
        reason = news.failure_reason or old.down_reason
        if (row := (old.id, old.answered or news.answered, opened, failures, down_since, reason)) != tuple(
            old
        ):
            rows.append(row)
        if news.robots is not None:
            robots.append((old.id, news.robots, time, news.crawl_delay))
    update_rows(connection, lanes, columns, rows)
    update_rows(connection, lanes, "id robots robots_at crawl_delay", robots)
