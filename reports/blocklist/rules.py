"""Whether a host or URL is blocked. Every format, `check` and the Squid helper follow this one decision.

An override beats a subscribed list, which beats a verdict. Within each, the narrowest rule decides.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.listings import OWN, Listings
from reports.blocklist.targets import (
    domains_around,
    names_around,
    place_of,
    scope_of,
    scopes_around,
    url_of,
    without_www,
)
from store.names.signed_urls import without_signature
from store.names.urls import MAX_HOST_LENGTH, BadUrl, Url, is_address, is_host_name


class Ground(StrEnum):
    OVERRIDE = "override"
    IMAGE = "image"
    """An override of the image that the URL serves."""
    LIST = "list"
    VERDICT = "verdict"


class Decision(NamedTuple):
    blocked: bool
    by: Ground | None = None
    name: str = ""
    """The override's target, the image's hash, a list's entry or the source."""
    list: str = ""


class UrlEntry(NamedTuple):
    """It holds no secret."""

    place: str
    href: str
    blocked: bool
    prefix: bool
    """It stands for all below it too."""
    signed: bool
    """Requests carry a signature in their query, which is left out here."""


NO_RULE = Decision(False)
CACHED_URLS = 1 << 17
"""A service builds its rules again at every change, and most of that work is reading the same URLs."""
_NO_LISTINGS = Listings()


class Rules:
    def __init__(
        self,
        verdicts: Verdicts,
        overrides: Overrides,
        seen: Iterable[str] = (),
        listings: Listings = _NO_LISTINGS,
    ) -> None:
        """`seen` are further hosts, for formats that know only exact names."""
        self.verdicts, self.overrides, self.seen, self.listings = verdicts, overrides, seen, listings
        self._judged = dict.fromkeys(verdicts.clean, False)
        self._tenants: dict[str, Decision] = {}
        self._urls_at: dict[str, set[Url]] = {}
        self._sparing = set(overrides.sparing)
        self._ruled: dict[str, Decision] = {}
        """By domain, or by a URL's scope."""
        for blocked, names in [(True, overrides.blocked), (False, overrides.allowed)]:
            self._ruled.update(self._rulings(names, blocked))
        from_files = self._rulings(overrides.blocked_by_file, True)
        self._ruled.update([(name, ruling) for name, ruling in from_files if not self._gives_way(name)])
        for name in verdicts.adult:
            if "/" not in name:
                self._judged[name] = True
            elif scope := self._note_url(f"{name}/", scope_of):
                self._tenants[scope] = Decision(True, Ground.VERDICT, name)
        self._lists = {
            title: {
                identity: Decision(blocked, Ground.LIST, name, title)
                for name, blocked in entries.items()
                if (identity := self._note_url(name, scope_of) if "/" in name else name)
            }
            for title, entries in listings.entries.items()
        }
        self._listed = self._listed_hosts()
        self._longest_scope = max(map(len, self._urls_at), default=0)

    def for_host(self, host: str, narrower: Decision = NO_RULE) -> Decision:
        """`narrower` is the rule for a URL on it, which a sparing override would leave alone."""
        judged = NO_RULE
        for name in domains_around(host):
            ruling = self._ruled.get(name)
            if ruling and not (self._spares(name, judged) or self._spares(name, narrower)):
                return ruling
            if judged is NO_RULE and name in self._listed:
                judged = self._listed[name]
            elif judged is NO_RULE and name in self._judged:
                judged = Decision(self._judged[name], Ground.VERDICT, name)
        if judged is NO_RULE and (plain := self.listings.plain_block(host)):
            title, name = plain
            return Decision(True, Ground.VERDICT if title == OWN else Ground.LIST, name, title)
        return judged

    def for_url(self, url: Url) -> Decision:
        return self._for_place(place_of(url))

    def for_name(self, name: str) -> Decision:
        """For a source's or an override's name. One that is no URL matches no rule."""
        try:
            return self.for_url(url_of(name)) if "/" in name else self.for_host(name)
        except BadUrl:
            return NO_RULE

    def is_allowed(self, source: str) -> bool:
        """Whether an override takes a mixed source's flagged URLs off the list."""
        flagged = Decision(True, Ground.VERDICT, source)
        for name in names_around(identity_of(source)):
            if name in self._ruled and not self._spares(name, flagged):
                return not self._ruled[name].blocked
        return False

    def has_urls_on(self, host: str) -> bool:
        return without_www(host) in self._hosts_with_urls

    @property
    def domains(self) -> dict[str, bool]:
        """Blocked domains (True) and the exceptions below them, sorted, with none that its parent covers."""
        return self._outline[0]

    @property
    def nested_domains(self) -> list[str]:
        """Those of `domains` that lie below another."""
        domains, nested = self._outline
        return [name for name in nested if name in domains]

    @cached_property
    def domains_with_allows(self) -> dict[str, bool]:
        """`domains`, for a filter in which an exception opens a name in all other lists too.

        Only a person may do that, so a clean subdomain or a subscribed list's exception stays blocked.
        """
        (domains, nested), states = self._outline, self._states
        automatic = {
            name for name in nested if not states[name] and self.for_host(name).by is not Ground.OVERRIDE
        }
        if not automatic:
            return domains
        needed = dict(domains)
        for name in nested:
            parents = (one for one in domains_around(name) if one in states and one not in automatic)
            above = next((states[parent] for parent in parents if parent != name), False)
            if name in automatic or states[name] == above:
                needed.pop(name, None)
            elif is_host_name(name):
                needed[name] = states[name]
        return needed if needed.keys() <= domains.keys() else dict(sorted(needed.items()))

    @cached_property
    def addresses(self) -> list[str]:
        return sorted(name for name, blocked in self._states.items() if blocked and is_address(name))

    @cached_property
    def exact_names(self) -> list[str]:
        """Each blocked name that is known, and its `www.`."""
        names = [name for name, blocked in self._states.items() if blocked]
        names += [name for name in self.seen if name not in self._states and self.for_host(name).blocked]
        return with_www([name for name in sorted(names) if is_host_name(name)])

    @property
    def urls(self) -> list[UrlEntry]:
        """Blocked URLs that no blocked domain covers, and the exceptions to either; sorted."""
        return self._url_entries[0]

    @property
    def urls_with_allows(self) -> list[UrlEntry]:
        """`urls`, with only a person's exceptions: see `domains_with_allows`."""
        return [one for one in self.urls if one.blocked or self._for_place(one.place).by is Ground.OVERRIDE]

    @property
    def private_urls(self) -> int:
        """How many more there are, which could not be written down without their secret."""
        return self._url_entries[1]

    @cached_property
    def _images(self) -> dict[str, Decision]:
        """By place. Reading URLs is slow, and a list of domains needs none."""
        verdicts = [
            (Ground.VERDICT, *one) for one in self.verdicts.urls.items() if not self.is_allowed(one[0])
        ]
        images = [(Ground.IMAGE, *one) for one in self.overrides.image_urls.items()]
        return {
            place: decision
            for ground, name, hrefs in [*verdicts, *images]
            for decision in [Decision(True, ground, name)]
            for href in hrefs
            if (place := self._note_url(href, place_of))
        }

    @cached_property
    def _places(self) -> list[str]:
        return sorted({*self._images, *self._urls_at})

    @cached_property
    def _hosts_with_urls(self) -> set[str]:
        return {place.partition("/")[0] for place in self._places}

    @cached_property
    def _states(self) -> dict[str, bool]:
        ruled = {name: ruling.blocked for name, ruling in self._ruled.items() if "/" not in name}
        if not ruled and not self._listed:
            return self._judged
        states = self._judged | {name: decision.blocked for name, decision in self._listed.items()}
        parents = {name.partition(".")[2] for name in states}  # far fewer than the names
        if covered := {parent for parent in parents if not ruled.keys().isdisjoint(domains_around(parent))}:
            below = [name for name in states if name.partition(".")[2] in covered]
            states.update((name, self.for_host(name).blocked) for name in below)
        states.update(ruled)
        return states

    @cached_property
    def _outline(self) -> tuple[dict[str, bool], list[str]]:
        """`domains`, and all the names that lie below another."""
        states, needed, nested = self._states, {}, []
        for name in sorted(states):
            above, parent = None, name
            while above is None and (parent := parent.partition(".")[2]):
                above = states.get(parent)
            if above is not None:
                nested.append(name)
            if states[name] != bool(above) and is_host_name(name):
                needed[name] = states[name]
        return needed, nested

    @cached_property
    def _url_entries(self) -> tuple[list[UrlEntry], int]:
        entries, private = [], 0
        for place in self._places:
            blocked = self._for_place(place).blocked
            if blocked == self._for_place(place, around=True).blocked:
                continue
            scopes = self._ruled, self._tenants, *self._lists.values()
            prefix = "?" not in place and any(place in one for one in scopes)
            shown = {(without_signature(url), url) for url in self._urls_at[place]}
            found = {UrlEntry(place, one.href, blocked, prefix, one != url) for one, url in shown if one}
            entries += sorted(found)
            private += not found
        return entries, private

    def _for_place(self, place: str, *, around: bool = False) -> Decision:
        """With `around`, as if the place had no rule of its own."""
        found = NO_RULE if around else self._images.get(place, NO_RULE)
        # Cut short, or a URL of thousands of slashes would take the helper seconds.
        scopes, host = list(scopes_around(place[: self._longest_scope + 1]))[around:], place.partition("/")[0]
        listing = NO_RULE
        if any("/" in scope and scope in entries for entries in self._lists.values() for scope in scopes):
            listing = self._listing([*scopes, *domains_around(host)])
            found = listing if listing.blocked else found
        for scope in scopes:
            if "/" in scope and scope in self._ruled and not self._spares(scope, found):
                return self._ruled[scope]
            found = self._tenants.get(scope, found)
        of_host = self.for_host(host, found)
        if of_host.by is Ground.LIST and listing.by and not listing.blocked:
            of_host = self._verdict(host)  # a list excepts the URL from its block of the host
        return of_host if of_host.by is Ground.OVERRIDE or of_host.blocked or found is NO_RULE else found

    def _listing(self, names: list[str]) -> Decision:
        """In each list, the first of these names that it has decides. Any list's block counts."""
        nearest = [
            next((one[name] for name in names if name in one), NO_RULE) for one in self._lists.values()
        ]
        return max(nearest, key=lambda decision: (decision.blocked, len(decision.name)), default=NO_RULE)

    def _verdict(self, host: str) -> Decision:
        name = next((name for name in domains_around(host) if name in self._judged), None)
        return Decision(self._judged[name], Ground.VERDICT, name) if name else NO_RULE

    def _listed_hosts(self) -> dict[str, Decision]:
        """The lists' hosts, and the clean ones that a list blocks. An exception leaves a verdict standing."""
        named = {name for entries in self._lists.values() for name in entries if "/" not in name}
        found = {}
        for name in named.union(self.verdicts.clean) if named else ():
            if (listing := self._listing(list(domains_around(name)))).blocked:
                found[name] = listing
            elif name in named:
                found[name] = verdict if (verdict := self._verdict(name)).blocked else listing
        return found

    def _spares(self, ruled: str, narrower: Decision) -> bool:
        """Whether the override of this name leaves a contrary rule below it alone."""
        ruling = self._ruled[ruled]
        if ruling.name not in self._sparing or narrower.by is None or narrower.blocked == ruling.blocked:
            return False
        if narrower.by is Ground.LIST and not narrower.blocked:
            return False
        return narrower.by is Ground.IMAGE or ruled in list(names_around(identity_of(narrower.name)))[1:]

    def _gives_way(self, name: str) -> bool:
        """Whether a file's block of this name would cut into what a person has ruled."""
        nearest = next((self._ruled[one] for one in names_around(name) if one in self._ruled), None)
        return name in self._ruled or bool(
            nearest and not nearest.blocked and nearest.name not in self._sparing
        )

    def _rulings(self, names: Iterable[str], blocked: bool) -> Iterator[tuple[str, Decision]]:
        for name in names:
            if identity := self._note_url(name, scope_of) if "/" in name else name:
                yield identity, Decision(blocked, Ground.OVERRIDE, name)

    def _note_url(self, name: str, locate: Callable[[Url], str]) -> str | None:
        """Where a URL lies; None if it is not usable."""
        if (found := _located(name, locate)) is None:
            return None
        self._urls_at.setdefault(found[0], set()).add(found[1])
        return found[0]


@lru_cache(maxsize=CACHED_URLS)
def _located(name: str, locate: Callable[[Url], str]) -> tuple[str, Url] | None:
    try:
        url = url_of(name)
    except BadUrl:
        return None
    # A path of slashes alone must not pass for the whole host.
    return (place, url) if "/" in (place := locate(url)) else None


def with_www(names: list[str]) -> list[str]:
    """Each host name, and then its `www.` if DNS allows one so long."""
    longest = MAX_HOST_LENGTH - len("www.")
    return [one for name in names for one in ((name, f"www.{name}") if len(name) <= longest else (name,))]


def identity_of(name: str) -> str:
    """A source's or an override's name, as rules compare it."""
    with suppress(BadUrl):
        return scope_of(url_of(name)) if "/" in name else name
    return name
