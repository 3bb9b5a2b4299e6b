"""How much one page may ask for."""

from collections import Counter

from worker.fetch.web.client import Request

MAX_REQUESTS = 200
MAX_OTHER_SITES_REQUESTS = 80
"""Of those, so that ads cannot use up what the site's own scripts need."""
MAX_OTHER_HOSTS = 12
MAX_POSTS = 30
MAX_POST_BYTES = 64 << 10
MAX_NAVIGATIONS = 6
MAX_BYTES = 32 << 20
MAX_REPEATS = 5


class Budget:
    def __init__(self) -> None:
        self.bytes = 0
        self._counts = Counter[str]()
        self._other_hosts: set[str] = set()
        self._repeats = Counter[int]()

    @property
    def overdrawn(self) -> bool:
        return self.bytes > MAX_BYTES

    def is_poll(self, request: Request) -> bool:
        """Count the request, and say whether the page has made the same one too often to learn more by it."""
        key = hash((request.url.href, request.body))
        self._repeats[key] += 1
        return self._repeats[key] > MAX_REPEATS

    def spend(self, request: Request, *, top: bool, on_site: bool) -> bool:
        post = request.method == "POST"
        counts = self._counts + Counter(requests=1, others=not on_site, posts=post, navigations=top)
        hosts = self._other_hosts if on_site else self._other_hosts | {request.url.origin}
        within = (
            counts["requests"] <= MAX_REQUESTS
            and counts["others"] <= MAX_OTHER_SITES_REQUESTS
            and counts["posts"] <= MAX_POSTS
            and counts["navigations"] <= MAX_NAVIGATIONS
            and len(hosts) <= MAX_OTHER_HOSTS
            and len(request.body or b"") <= MAX_POST_BYTES
            and not self.overdrawn
        )
        if within:
            self._counts, self._other_hosts = counts, hosts
        return within
