"""Which of a site's pictures to classify, and what each of those that were stands for."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import count

from reports.verdicts.evidence import whole_page
from reports.verdicts.sample import Draw
from scheduler.crawl.content import Cluster, Content, Group, Placed, Role
from scheduler.crawl.corners import Corners
from scheduler.crawl.gaps import cause_of
from scheduler.crawl.site_map import Page, PageKind, SiteMap
from store.codes import Cause
from store.keys import key_of
from store.queue.visits import Visit

FAILURES_TO_GIVE_UP = 4
_MOST_BY_VIA = {"video": 48, "document": 8, "drawing": 24}
"""Of one crawl. These cost far more than a picture."""


class Draws:
    def __init__(
        self, site: SiteMap, content: Content, asked: Mapping[str, Visit], scored: Collection[int | None]
    ) -> None:
        """`asked` has the visit to each picture, by its URL; `scored` has the keys of those with scores."""
        self._scored = scored
        self._site, self._content, self._asked = site, content, asked
        self._taken: Counter[Group | Cluster | str] = Counter()
        self._left: dict[Cluster, list[Placed]] = {}
        self._drawn: dict[Group, dict[Cluster, list[Placed]]] = defaultdict(dict)
        for group in content.groups:
            for cluster in group.clusters.values():
                self._left[cluster] = [one for one in cluster.pictures if one.picture.url not in asked]
                if drawn := [one for one in cluster.pictures if one.picture.url in asked]:
                    self._drawn[group][cluster] = drawn
                    self._taken.update({group: len(drawn), cluster: len(drawn)})
                    self._taken.update(one.picture.via for one in drawn)
        self.own = [group for group in content.groups if group.is_own]
        self.weight = sum(group.weight for group in self.own)

    def taken(self, group: Group) -> int:
        return self._taken[group]

    def pages(self, *, drawn: bool | None = None) -> set[Page]:
        """Those that were read and have pictures of their own."""
        clusters = [one for group in self.own if group.role is Role.OWN for one in group.clusters.values()]
        with_draws = {cluster.page for cluster in clusters if self._taken[cluster]}
        return (
            with_draws
            if drawn
            else {cluster.page for cluster in clusters} - (with_draws if drawn is False else set())
        )

    def take(self, group: Group, number: int, *, newest: bool = False) -> list[Placed]:
        """So many more, spread over the group's pages by their weight."""
        taken: list[Placed] = []
        while len(taken) < number and (
            clusters := [one for one in group.clusters.values() if self._left[one]]
        ):
            cluster = max(clusters, key=lambda one: self._turn(one, newest))
            picture = self._left[cluster].pop(0)
            via = picture.picture.via
            if self._taken[via] < _MOST_BY_VIA.get(via, float("inf")):
                self._taken.update((group, cluster, via))
                taken.append(picture)
        return taken

    def take_own(self, number: int, *, newest: bool = False) -> list[Placed]:
        """So many more, spread over the site's own pictures by their weight."""
        taken: list[Placed] = []
        groups = [group for group in self.own if not self._is_out_of_reach(group)]
        while groups and len(taken) < number:
            group = max(groups, key=lambda one: one.weight / (self._taken[one] + 0.5))
            if one := self.take(group, 1, newest=newest):
                taken += one
            else:
                groups.remove(group)
        return taken

    def _turn(self, cluster: Cluster, newest: bool) -> tuple[float, ...]:
        visit, taken = cluster.pictures[0].page.visit, self._taken[cluster]
        late = visit.round if newest and visit and not taken else 0
        return late, not taken, cluster.weight / (taken + 0.5), key_of(cluster.pictures[0].picture.url)

    def weigh(self, corners: Corners, first_round: int) -> tuple[dict[int, Draw], dict[Cause, float]]:
        """Each draw, and the weight of those that failed. A page is fresh if read after `first_round`."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        draws, lost = {}, defaultdict[Cause, float](float)
        for number, group in enumerate(self._content.groups):
            drawn = self._drawn.get(group, {})
            failures = [
                self._asked[one.picture.url].failure for pictures in drawn.values() for one in pictures
            ]
            for failure in filter(None, failures if group.is_own else ()):
                lost[cause_of(failure)] += group.weight / len(failures)
            for cluster, one, weight in self._weights(group):
                page = cluster.page
                around = corners.of(
                    page, *self._content.shown_on.get(one.key, ()) if group.role is Role.OWN else ()
                )
                tenant, shown = corners.tenant_of(page), one.page.visit
                draws[key_of(one.picture.url)] = Draw(
                    number,
                    numbers[whole_page(page.url)],
                    round(weight, 3),
                    round(_unread(page.kind, group, len(self._drawn[group])), 2),
                    sorted(numbers[corner] for corner in sorted(around)) if weight else (),
                    None if tenant is None else numbers[tenant],
                    fresh=bool(shown and shown.round > first_round),
                )
        return draws, lost

    def _weights(self, group: Group) -> Iterator[tuple[Cluster, Placed, float]]:
        drawn = self._fetched(group)
        scale = group.weight / sum(cluster.weight for cluster in drawn) if drawn and group.is_own else 0
        for cluster, pictures in drawn.items():
            yield from ((cluster, one, scale * cluster.weight / len(pictures)) for one in pictures)

    def _fetched(self, group: Group) -> dict[Cluster, list[Placed]]:
        drawn = self._drawn.get(group, {}).items()
        found = {
            cluster: [it for it in all if key_of(it.picture.url) in self._scored] for cluster, all in drawn
        }
        return {cluster: pictures for cluster, pictures in found.items() if pictures}

    def _is_out_of_reach(self, group: Group) -> bool:
        return sum(
            map(len, self._drawn.get(group, {}).values())
        ) >= FAILURES_TO_GIVE_UP and not self._fetched(group)

    def shut_kinds(self) -> set[PageKind]:
        """Those whose pictures cannot be fetched, so that reading more of them shows nothing."""
        own = [group for group in self.own if group.role is Role.OWN]
        kinds = [(next(iter(group.clusters)).kind, group) for group in own]
        shapes = {kind.shape for kind, group in kinds if self._is_out_of_reach(group)}
        shapes -= {kind.shape for kind, group in kinds if self._fetched(group)}
        return {kind for kind in self._site.kinds if kind.shape in shapes}

    def undrawn(self) -> float:
        """The weight of the pictures that no draw stands for."""
        return sum(group.weight for group in self.own if group not in self._drawn)

    def blank(self) -> float:
        """The weight of the pages that show no picture, or none that we could see."""
        content, weight = self._content, 0.0
        failed = [group for group in self.own if group in self._drawn and not self._fetched(group)]
        shut = {page for group in failed for page in group.clusters}
        for kind in self._site.kinds:
            pages = (page for page in kind.tried if page.visit or page.obstacle)
            bare = sum(page in shut or not content.shows_own(page) for page in pages)
            weight += (kind.weight * bare if kind.tried else kind.size) * content.unpreviewed(kind)
        return weight


def _unread(kind: PageKind, group: Group, drawn: int) -> float:
    return max(
        0,
        1
        - drawn
        / (len(group.clusters) * kind.size / len(kind.tried if group.role is Role.OWN else kind.pages)),
    )
