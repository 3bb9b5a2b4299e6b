"""robots.txt by RFC 9309. Protego matches the rules; choosing the group is done here.

Protego would take a group for "pix" as ours, miss one for "pixsieve/1.0", and copy every rule to every
agent of a group, which is quadratic.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from protego import Protego

from store.names.urls import BadUrl, parse_url

AGENT = "pixsieve"
MAX_SITEMAPS = 100

_LINE = re.compile(r"[^\r\n]+")
_AGENT_LINE = re.compile(r"user[- ]?agent(?:\s*+:|\s)\s*+(\*(?!\S)|[\w-]*+)", re.I)
_RULE_LINE = re.compile(r"(?:allow|diss?all?[oa]w|diasllow)[\s:]", re.I)
_DELAY_LINE = re.compile(r"crawl[- ]delay[\s:]", re.I)
_SITEMAP_LINE = re.compile(r"site-?maps?[\s:]++(\S++)", re.I)


@dataclass(frozen=True)
class Robots:
    _rules: Protego
    crawl_delay: float | None  # seconds
    sitemaps: list[str]  # canonical hrefs

    @classmethod
    def parse(cls, text: str, agent: str = AGENT) -> Self:
        agent = agent.lower()
        groups: dict[str, list[str]] = {}
        current: set[str] = set()
        latest: set[str] = set()  # a delay is for the agents right above it, though it ends no group
        in_rules = after_delay = False
        sitemaps: dict[str, None] = {}
        text = text.removeprefix("\ufeff").encode(errors="replace").decode()  # Protego fails on surrogates
        for found in _LINE.finditer(text):
            line = found[0].partition("#")[0].strip()
            if named := _AGENT_LINE.match(line):
                if in_rules or after_delay:
                    latest, after_delay = set(), False
                if in_rules:
                    current, in_rules = set(), False
                if (name := named[1].lower()) in (agent, "*"):
                    current.add(name)
                    latest.add(name)
                    groups.setdefault(name, [])
            elif (is_rule := _RULE_LINE.match(line)) or _DELAY_LINE.match(line):
                in_rules = in_rules or is_rule is not None  # other records do not end a run of agents
                after_delay = after_delay or is_rule is None
                for name in current if is_rule else latest:
                    groups[name].append(line)
            elif (sitemap := _SITEMAP_LINE.match(line)) and len(sitemaps) < MAX_SITEMAPS:
                with suppress(BadUrl):
                    sitemaps[parse_url(sitemap[1]).href] = None
        rules = Protego.parse("\n".join(["User-agent: *", *groups.get(agent, groups.get("*", []))]))
        return cls(rules, rules.crawl_delay(AGENT), list(sitemaps))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, AGENT)
