"""A pretended pupil's visit to a new site, and what `serve --watch` makes of it."""

import shlex
import time
from pathlib import Path

from reports.blocklist.live import LiveList
from store.codes import CLUSTER_POOL
from store.database import Store, now
from store.queue.processes import Role, live_processes

VISITED, LEFT_TO_TRY = "new.test", "another.test"
PAUSE_SECONDS = 3
"""For the server to say where it is, and the workers to load the model."""


class DemoVisit:
    def __init__(self, store: Store, log: Path) -> None:
        self._store, self._log = store, log
        self._list = LiveList(store)
        self._made_at: float | None = None
        self._is_over = False

    def step(self) -> None:
        if self._made_at is None:
            self._make()
        elif not self._is_over and VISITED in self._list.text("domains")[0].text.split():
            self._is_over = True
            print(
                f"{time.monotonic() - self._made_at:.1f} seconds later, {VISITED} is in the feeds.\n"
                "Try one yourself, and watch the dashboard:\n\n"
                f"    echo {shlex.quote(_lookup(LEFT_TO_TRY))} >> {shlex.quote(str(self._log))}\n",
                flush=True,
            )

    def _make(self) -> None:
        with self._store.read() as connection:
            started = [worker.started_at for worker in live_processes(connection, Role.WORKER, CLUSTER_POOL)]
            if not started or now(connection) - min(started) < PAUSE_SECONDS:
                return
        with self._log.open("a") as log:
            print(_lookup(VISITED), file=log)
        self._made_at = time.monotonic()
        print(
            "A pupil looks up a site that nobody knows, and the DNS server logs it:",
            f"\n    {_lookup(VISITED)}\n",
            sep="\n",
            flush=True,
        )


def _lookup(host: str) -> str:
    return f"dnsmasq[1]: query[A] {host} from 192.0.2.7"
