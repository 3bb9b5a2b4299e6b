"""How a crawl drew its sample, and what that proves. It holds no flags, so any policy can be applied."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reports.verdicts.bounds import lower_bound, upper_bound
from reports.verdicts.evidence import Image
from reports.verdicts.policy import VerdictRules
from store.codes import Cause

FRESH_PAGES = 2
"""With flags, and read after the first pictures were classified."""
ALONE_DRAWS = 40
TENANTS_TO_SEE = 6
OFTEN_FLAGGED = (3, 0.4)
"""So many, and such a share, of one part's pictures."""
BLURRED_SHARE = 0.3


class Draw(NamedTuple):
    """What one picture of the sample stands for. The numbers that name things mean nothing elsewhere."""

    group: int
    page: int
    weight: float = 0
    """0 for a picture that is not surely the site's own."""
    unread: float = 0
    """The share of the pages of its kind that the sample leaves out."""
    corners: Sequence[int] = ()
    tenant: int | None = None
    fresh: bool = False


class Gap(NamedTuple):
    cause: Cause
    reason: str


@dataclass(frozen=True)
class Sample:
    draws: Mapping[int, Draw] = field(default_factory=dict)
    """By the key of the picture's URL."""
    blank: float = 0
    """The weight of the pages of text."""
    undrawn: float = 0
    """And of the pictures that no draw stands for."""
    gap: Gap | None = None
    """Why the site cannot be `clean`."""
    explored: bool = False
    """Pages of every large kind were read."""
    complete: bool = False
    """No page is left to read."""
    one_gallery: bool = False
    tenants: int = 0
    blank_tenants: int = 0
    """Those that were read, and show no picture."""
    platform: bool = False
    steered: bool = False
    """The user chose its place: a page of a site that links to nothing, or an unusual port."""
    leads_to: str | None = None
    """Where the pictures are, if the front page is only a way in."""

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Sample":
        values = json.loads(text)
        draws = {int(key): Draw(*draw) for key, draw in values["draws"].items()}
        gap = values["gap"] and Gap(Cause(values["gap"][0]), values["gap"][1])
        return cls(**values | {"draws": draws, "gap": gap})


class Lack(NamedTuple):
    """What a sample lacks for `adult`."""

    reason: str
    final: bool = False
    """More pictures would not make up for it."""
    unconfirmed: bool = False
    """Only fresh pages are wanting."""


class _Seen(NamedTuple):
    draw: Draw
    flagged: bool


class Reading:
    """A sample with the pictures that it drew, as the policy flags them."""

    def __init__(self, sample: Sample, images: Sequence[Image], rules: VerdictRules) -> None:
        self._sample, self._rules = sample, rules
        self._all: list[_Seen] = []
        self._blurred = 0.0
        self._same_page: dict[int, int] = {}
        for image in images:
            if draws := [sample.draws[key] for key in image.draws if key in sample.draws]:
                draw = max(draws, key=lambda draw: draw.weight)
                if image.blurred and not image.flagged:
                    self._blurred += draw.weight
                else:
                    self._all.append(_Seen(draw, image.flagged))
                # Pages that show copies of one picture under other URLs are views of one page.
                pages = {self._page(draw) for draw in draws if draw.weight}
                self._same_page |= dict.fromkeys(pages - {min(pages, default=0)}, min(pages, default=0))
        self._own = [seen for seen in self._all if seen.draw.weight]
        self.own, self.flagged = len(self._own), sum(seen.flagged for seen in self._own)

    @property
    def is_rarely_flagged(self) -> bool:
        rules = self._rules
        return upper_bound(self.flagged, self.own, rules.confidence) < rules.adult_share

    @property
    def is_blurred(self) -> bool:
        return self._blurred > BLURRED_SHARE * (self._blurred + sum(seen.draw.weight for seen in self._own))

    def flags_by_group(self) -> dict[int, tuple[int, int]]:
        """Flagged and all."""
        totals = Counter(seen.draw.group for seen in self._all)
        flags = Counter(seen.draw.group for seen in self._all if seen.flagged)
        return {group: (flags[group], total) for group, total in totals.items()}

    def often_flagged_part(self) -> str | None:
        own = {seen.draw.group for seen in self._own}
        for group, (flagged, total) in self.flags_by_group().items():
            if flagged >= OFTEN_FLAGGED[0] and flagged >= OFTEN_FLAGGED[1] * total:
                part = "the pictures in one part of it" if group in own else "its ads or borrowed pictures"
                return f"{part} are often flagged ({flagged} of {total})"
        return None

    def lack(self) -> Lack | None:
        sample, rules, own = self._sample, self._rules, self._own
        flagged = [seen.draw for seen in own if seen.flagged]
        if self.is_rarely_flagged:
            return Lack("our own crawl of it finds few or no flags", final=True)
        if len(flagged) < rules.min_flags:
            return Lack(f"{len(flagged)} of its own pictures are flagged, and {rules.min_flags} are needed")
        pages = {self._page(draw) for draw in flagged}
        if len(pages) < rules.min_pages and not sample.one_gallery:
            return Lack(
                f"its flags are on {len(pages)} of the {rules.min_pages} pages needed", self._rest(flagged)[1]
            )
        if (tenants := self._lack_in_tenants()) and tenants.final:
            return tenants
        lower, upper = self._bounds(own, rules.adult_confidence)
        if lower <= rules.adult_share:
            reason = (
                f"{len(flagged)} of {len(own)} pictures are flagged, but by the size of its parts that is"
            )
            low = upper < rules.adult_share or self._rest(flagged)[1]
            return Lack(f"{reason} not surely above {rules.adult_share:.0%} of the site", low)
        borne_out, hopeless = self._rest(flagged)
        if not (borne_out or sample.one_gallery or rules.min_pages == 1):
            return Lack("its flags come mostly from one page, post or user", hopeless)
        if tenants:
            return tenants
        if not sample.explored:
            return Lack("too little of it was read to tell a corner from the whole")
        if not sample.complete and len({self._page(draw) for draw in flagged if draw.fresh}) < FRESH_PAGES:
            return Lack("further pages did not confirm its flags", unconfirmed=True)
        return None

    def _page(self, draw: Draw) -> int:
        page = draw.page
        while page in self._same_page:
            page = self._same_page[page]
        return page

    def _rest(self, flagged: Sequence[Draw]) -> tuple[bool, bool]:
        """Whether the site is surely above the limit without any one page or corner, or surely below it."""
        weights: dict[int, float] = defaultdict(float)
        for draw in flagged:
            for part in {self._page(draw), *draw.corners}:
                weights[part] += draw.weight
        rules, bounds = self._rules, list[tuple[float, float]]()
        for part in sorted(weights, key=lambda part: (-weights[part], part))[:3]:
            rest = [
                seen for seen in self._own if part != self._page(seen.draw) and part not in seen.draw.corners
            ]
            # So many draws, and the crawl has found next to nothing else.
            alone = self.own >= ALONE_DRAWS and 10 * len(rest) < self.own
            bounds.append((0, 0) if alone else self._bounds(rest, rules.confidence))
        lowers, uppers = zip(*bounds, strict=True)
        return min(lowers) > rules.adult_share, min(
            uppers
        ) < rules.adult_share and not self._sample.one_gallery

    def _bounds(self, own: Sequence[_Seen], confidence: float) -> tuple[float, float]:
        """On the flagged share of the site: Clopper-Pearson at the sample's effective size (Kish).

        The pictures of one page may be all flagged or all clear, so they count as one as far as other pages
        of their kind are unread.
        """
        total = sum(seen.draw.weight for seen in own)
        if not total:
            return 0.0, 1.0
        by_page = defaultdict(list)
        for draw, _ in own:
            by_page[self._page(draw)].append(draw)
        squares = 0.0
        for draws in by_page.values():
            unread = max(draw.unread for draw in draws)
            squares += unread * sum(draw.weight for draw in draws) ** 2
            squares += (1 - unread) * sum(draw.weight**2 for draw in draws)
        size = round(total**2 / squares, 2)
        hits = min(size, round(size * sum(seen.draw.weight for seen in own if seen.flagged) / total, 2))
        undrawn, whole = self._sample.undrawn, total + self._sample.undrawn + self._sample.blank
        return total * lower_bound(hits, size, confidence) / whole, (
            total * upper_bound(hits, size, self._rules.confidence) + undrawn
        ) / whole

    def _lack_in_tenants(self) -> Lack | None:
        """Blocking a platform blocks all its tenants, so what they are like counts, and not their size."""
        sample, flagged = self._sample, [seen.draw for seen in self._own if seen.flagged]
        of_tenants = sum(draw.weight for draw in flagged if draw.tenant is not None)
        if sample.tenants < TENANTS_TO_SEE or not (
            sample.platform or 2 * of_tenants > sum(draw.weight for draw in flagged)
        ):
            return None
        seen = len({one.draw.tenant for one in self._own} - {None}) + sample.blank_tenants
        guilty = len({draw.tenant for draw in flagged} - {None})
        enough, most = seen >= min(sample.tenants * 2 // 3, TENANTS_TO_SEE), 2 if sample.platform else 3
        if enough and guilty * most > seen:
            return None
        reason = f"it hosts many people's pages, and those of {guilty} among {seen} are flagged"
        return Lack(
            reason, final=enough and self.own >= max(3 * seen, ALONE_DRAWS) and guilty * (most + 1) <= seen
        )
