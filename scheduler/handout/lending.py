"""Lending hosts to running batches, on the terms that a new batch would get, and ahead of new batches."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, select

from scheduler.handout.politeness import Usage, offer_for
from store.bulk import among
from store.database import Store, serialise
from store.keys import lane_key
from store.queue.clock import queue_time
from store.queue.contacts import note_contacts
from store.queue.job_options import JobOptions
from store.queue.jobs import get_job
from store.queue.lanes import LANE_STATES, LaneState
from store.queue.loans import lend, open_loans
from store.schema.queue import grants, lanes


def lend_hosts(store: Store) -> None:
    with store.read() as connection:
        wished = any(loan.terms is None for loan in open_loans(connection))
    if wished:
        store.write(_lend)


def usage_of(connection: Connection, hosts: Collection[str]) -> dict[str, Usage]:
    """What the live batches were granted of these hosts, or have borrowed."""
    usage = defaultdict[str, Usage](Usage)
    for grant in connection.execute(select(grants).where(among(connection, grants.c.host, hosts))):
        usage[grant.host].add(grant.share, grant.connections)
    for loan in open_loans(connection):
        if loan.host in hosts and loan.terms and (allowance := loan.terms.allowance):
            usage[loan.host].add(allowance.share, allowance.connections)
    return usage


def _lend(connection: Connection) -> None:
    serialise(connection, "handout")
    wishes = [loan for loan in open_loans(connection) if loan.terms is None]
    usage, time = usage_of(connection, {wish.host for wish in wishes}), queue_time(connection)
    # Read after the usage: a host's pause is written as its last holder lets go.
    query = LANE_STATES.where(
        among(connection, lanes.c.id, {lane_key(wish.job_id, wish.origin) for wish in wishes})
    )
    states = {row.id: LaneState._make(row) for row in connection.execute(query)}
    taken = set()
    for wish in wishes:
        if wish.host in taken or (lane := states.get(lane_key(wish.job_id, wish.origin))) is None:
            continue
        options = JobOptions.from_json(get_job(connection, wish.job_id).options)
        if (offer := offer_for(lane, usage[wish.host], options, time, 1)) is None:
            taken.add(wish.host)  # first come, first served
            continue
        lend(connection, wish.id, offer.terms)
        note_contacts(connection, [wish.host])
        if allowance := offer.terms.allowance:
            usage[wish.host].add(allowance.share, allowance.connections)
