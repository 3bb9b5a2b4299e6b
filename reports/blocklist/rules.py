"""Whether a host or URL is blocked. Every format, `check` and the Squid helper follow this one decision.

An override beats any verdict. Among overrides, and among verdicts, the narrowest decides.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.targets import domains_around, place_of, scope_of, scopes_around, url_of, without_www
from store.names.urls import BadUrl, Url, is_address, is_host_name


class Decision(NamedTuple):
    blocked: bool
    by: str = ""
    """`override`, `image` or `verdict`; empty if no rule applies."""
    name: str = ""
    """The override's target, the image's hash or the source."""


class UrlEntry(NamedTuple):
    place: str
    href: str
    blocked: bool
    prefix: bool
    """It stands for all below it too."""


NO_RULE = Decision(False)


class Rules:
    def __init__(self, verdicts: Verdicts, overrides: Overrides, seen: Iterable[str] = ()) -> None:
        """`seen` are further hosts, for formats that know only exact names."""
        self.verdicts, self.overrides, self._seen = verdicts, overrides, seen
        self._ordered: dict[str, bool] = {}
        self._ordered_scopes: dict[str, Decision] = {}
        self._judged = dict.fromkeys(verdicts.clean, False)
        self._tenants: dict[str, Decision] = {}
        self._images: dict[str, Decision] = {}
        self._hrefs: dict[str, set[str]] = {}
        for blocked, names in [(True, overrides.blocked), (False, overrides.allowed)]:
            for name in names:
                if "/" in name:
                    self._add_url(self._ordered_scopes, name, Decision(blocked, "override", name))
                else:
                    self._ordered[name] = blocked
        for name in verdicts.adult:
            if "/" in name:
                self._add_url(self._tenants, f"{name}/", Decision(True, "verdict", name))
            else:
                self._judged[name] = True
        self._longest_scope = max(map(len, [*self._ordered_scopes, *self._tenants]), default=0)
        for source, urls in verdicts.urls.items():
            if not self._is_allowed(source):
                for href in urls:
                    self._add_url(self._images, href, Decision(True, "verdict", source))
        for sha256, urls in overrides.image_urls.items():
            for href in urls:
                self._add_url(self._images, href, Decision(True, "image", sha256))
        self._hosts_with_urls = {place.partition("/")[0] for place in self._hrefs}

    def for_host(self, host: str) -> Decision:
        for rules, by in [(self._ordered, "override"), (self._judged, "verdict")]:
            if rules:
                for name in domains_around(host):
                    if name in rules:
                        return Decision(rules[name], by, name)
        return NO_RULE

    def for_url(self, url: Url) -> Decision:
        return self._for_place(place_of(url))

    def has_urls_on(self, host: str) -> bool:
        return without_www(host) in self._hosts_with_urls

    @cached_property
    def domains(self) -> dict[str, bool]:
        """Blocked domains (True) and the exceptions below them, sorted, with none that its parent covers."""
        states, needed = self._states, {}
        for name in sorted(states):
            above, parent = None, name
            while above is None and (parent := parent.partition(".")[2]):
                above = states.get(parent)
            if states[name] != bool(above) and is_host_name(name):
                needed[name] = states[name]
        return needed

    @cached_property
    def addresses(self) -> list[str]:
        return sorted(name for name, blocked in self._states.items() if blocked and is_address(name))

    @cached_property
    def exact_names(self) -> list[str]:
        """Each blocked name that is known, and its `www.`."""
        names = [name for name, blocked in self._states.items() if blocked]
        names += [name for name in self._seen if name not in self._states and self.for_host(name).blocked]
        found: list[str] = []
        for name in sorted(names):
            if is_host_name(www := f"www.{name}") and name[0] != "-":
                found += (name, www)
            elif is_host_name(name):
                found.append(name)
        return found

    @cached_property
    def urls(self) -> list[UrlEntry]:
        """Blocked URLs that no blocked domain covers, and the exceptions to either; sorted."""
        return list(self._url_entries())

    @cached_property
    def _states(self) -> dict[str, bool]:
        ordered = self._ordered
        if not ordered:
            return self._judged
        none_in, states = ordered.keys().isdisjoint, self._judged | ordered
        for name in self._judged:
            if not none_in(domains_around(name)):
                states[name] = self.for_host(name).blocked
        return states

    def _url_entries(self) -> Iterator[UrlEntry]:
        for place in sorted(self._hrefs):
            blocked = self._for_place(place).blocked
            if blocked != self._for_place(place, around=True).blocked:
                prefix = "?" not in place and (place in self._ordered_scopes or place in self._tenants)
                yield from (UrlEntry(place, href, blocked, prefix) for href in sorted(self._hrefs[place]))

    def _for_place(self, place: str, *, around: bool = False) -> Decision:
        """With `around`, as if the place had no rule of its own."""
        # Cut short, or a URL of thousands of slashes would take the helper seconds.
        scopes = list(scopes_around(place[: self._longest_scope + 1]))[around:]
        for scope in scopes:
            if scope in self._ordered_scopes:
                return self._ordered_scopes[scope]
        of_host = self.for_host(place.partition("/")[0])
        if of_host.by == "override" or of_host.blocked:
            return of_host
        for scope in scopes:
            if scope in self._tenants:
                return self._tenants[scope]
        return of_host if around else self._images.get(place, of_host)

    def _is_allowed(self, source: str) -> bool:
        decision = self._for_place(source) if "/" in source else self.for_host(source)
        return decision.by == "override" and not decision.blocked

    def _add_url(self, rules: dict[str, Decision], name: str, decision: Decision) -> None:
        try:
            url = url_of(name)
        except BadUrl:
            return
        place = place_of(url) if rules is self._images else scope_of(url)
        if "/" in place:  # a path of slashes alone must not pass for the whole host
            rules[place] = decision
            self._hrefs.setdefault(place, set()).add(url.href)
