"""Other people's pictures on a site's pages: rotating ads and fixed widgets."""

import json
import random
from dataclasses import dataclass
from enum import Enum

from benchmarks.sites.addresses import AD_NETWORKS, ELSEWHERE, Addresses
from benchmarks.sites.messages import SCRIPT, Request, Response, document, redirect
from benchmarks.sites.pictures import SERIALS, Kind, Picture
from benchmarks.sites.words import title


class Placement(Enum):
    LINKED_IMAGE = "linked image"
    FRAME = "frame"
    SCRIPT = "script"


@dataclass(frozen=True)
class Ads:
    count: int
    """On each page."""
    flagged_share: float
    placement: Placement
    network: str
    box: str
    rel: str

    @classmethod
    def drawn(
        cls,
        chance: random.Random,
        count: int,
        flagged_share: float = 0.01,
        placement: Placement | None = None,
    ) -> "Ads":
        return cls(
            count,
            flagged_share,
            placement or chance.choices(list(Placement), [3, 1, 1])[0],
            chance.choice(AD_NETWORKS),
            chance.choice(["ad", "banner", "promo", "box", "slot", "widget", "css-m20vd"]),
            chance.choice(["", ' rel="nofollow"', ' rel="sponsored noopener" target="_blank"']),
        )

    def slots(self, addresses: Addresses, chance: random.Random) -> list[str]:
        """The markup of one page view's ads."""
        slots = []
        for _ in range(self.count):
            origin, zone = addresses.origin(self.network), addresses.account(chance.randrange(SERIALS))
            if self.placement is Placement.FRAME:
                ad = f'<iframe src="{origin}/frame?zone={zone}" width="300" height="250"></iframe>'
            elif self.placement is Placement.SCRIPT:
                ad = f'<script async src="{origin}/tag.js?zone={zone}"></script>'
            else:
                ad = self._creative(addresses, chance)
            slots.append(f'<div class="{self.box}">{ad}</div>')
        return slots

    def respond(self, addresses: Addresses, request: Request) -> Response:
        """As the ad network."""
        creative = self._creative(addresses, random.Random(request.target))
        if request.path == "/tag.js":
            code = f"document.currentScript.insertAdjacentHTML('afterend',{json.dumps(creative)})"
            return Response(code, SCRIPT)
        if request.path == "/frame":
            return Response(document("", creative))
        return redirect(f"{addresses.origin(ELSEWHERE[1])}/")

    def _creative(self, addresses: Addresses, chance: random.Random) -> str:
        kind = Kind.ADULT_AD if chance.random() < self.flagged_share else Kind.PLAIN_AD
        serial, origin = chance.randrange(SERIALS), addresses.origin(self.network)
        token = addresses.token(Picture(kind, serial))
        return (
            f'<a href="{origin}/click?c={token}"{self.rel}>'
            f'<img src="{origin}/c/{token}.jpg" alt="{title(serial)}"></a>'
        )


def widget(addresses: Addresses, host: str, chance: random.Random, count: int = 6) -> str:
    """The same flagged pictures wherever it is put, hot-linked, and mostly leading to their owner."""
    origin, first, linked = addresses.origin(host), chance.randrange(SERIALS // 2), chance.random() < 0.8
    entries = []
    for serial in range(first, first + count):
        token = addresses.token(Picture(Kind.ADULT_AD, serial))
        image = f'<img src="{origin}/t/{token}.jpg" alt="{title(serial)}">'
        entries.append(f'<a href="{origin}/click?c={token}">{image}</a>' if linked else image)
    return f'<div class="{chance.choice(["widget", "box", "related", "feed"])}">{"".join(entries)}</div>'
