"""What a watch would have stored."""

from scheduler.watch.health import Reading, note_reading
from scheduler.watch.traffic import TrafficCounter


def note_watch(store, name, **reading):
    store.write(lambda connection: note_reading(connection, name, Reading(**reading)))


def note_visits(store, by_host):
    store.write(lambda connection: TrafficCounter().count(connection, by_host))
