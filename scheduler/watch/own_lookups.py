"""Telling the crawler's look-ups from people's, although nobody can say what address the crawler has.

Once a host has been handed to a worker, the first client to ask for it is taken for the crawler, or in a
cluster one client for each machine. If a person comes first, the crawler's look-up counts in their place.
"""

from collections import Counter, OrderedDict
from collections.abc import Collection, Mapping

from scheduler.inputs.lists.logs.requests import Asked

CONTACT_SECONDS = 60
"""How long after a hand-out the worker's look-ups may reach the log."""
REMEMBERED_HOSTS = 50_000


class OwnLookups:
    def __init__(self) -> None:
        self._crawlers: OrderedDict[str, set[int]] = OrderedDict()

    def visits(self, asked: Mapping[Asked, int], contacted: Collection[str], machines: int) -> Counter[str]:
        """What is left for each host. `asked` is in the order of the log."""
        visits = Counter[str]()
        for (host, asker), count in asked.items():
            if host in contacted:
                crawlers = self._crawlers.setdefault(host, set())
                if len(crawlers) < machines:
                    crawlers.add(asker)
                if asker in crawlers:
                    continue
            else:
                self._crawlers.pop(host, None)
            visits[host] += count
        while len(self._crawlers) > REMEMBERED_HOSTS:
            self._crawlers.popitem(last=False)
        return visits
