"""Signs that a page is not all that the site holds: self-labels, age gates, challenges and empty shells.

Ordinary pages mention ages, load captchas for their forms and ask for JavaScript, so apart from the explicit
labels and headers, no sign rests on one clue.
"""

import re
from collections.abc import Mapping

from store.codes import Sign
from worker.discovery.markup import Tag, unescape

_TEXT_KEPT = 100_000  # characters
_SHORT_PAGE = 1500  # characters of text: challenges have less
_EMPTY_PAGE = 200
_SHELL_LINKS = 2
_LABEL_LENGTH = 80

_SUMMARY_LENGTH = 300

_RTA = "rta-5042-1996-1400-1577-rta"
_ADULT_RATINGS = ("adult", "mature", "restricted")
_AGE = r"(?:18|21|eighteen)"
_AGE_CLAIM = re.compile(
    rf"\W*+(?:(?:yes|enter)\W++)?(?:i(?: am|['\u2019]m) (?:over |at least |older than )?{_AGE}\+?"
    r"(?: years?)?(?: old| of age)?(?: (?:or|and) (?:older|over|above))?"
    r"|ich bin (?:über |mindestens )?18(?: jahre(?: alt)?)?(?: oder älter)?"
    r"|j['\u2019]ai (?:plus de )?18 ans(?: ou plus)?"
    r"|(?:soy mayor de|tengo(?: más de)?) 18(?: años)?|мне (?:есть|уже) 18(?: лет)?)"
    r"(?:\W++enter(?: site)?)?\W*+"
)
_AGE_DEMAND = re.compile(
    rf"\bare you (?:over |at least |older than )?{_AGE}\b|\bare you of legal (?:drinking )?age"
    rf"|\b(?:must|have to|need to) be (?:over |at least |aged )?{_AGE}\b[^.]{{0,60}}?"
    r" to (?:enter|view|access|continue)"
    rf"|\b(?:confirm|certify) (?:that )?you(?: are|'re) (?:over |at least )?{_AGE}\b"
    r"|\b(?:verify|confirm) your age\b|\bsite (?:contains (?:adult|age-restricted)|is for adults only)"
)
_ENTER = re.compile(
    r"\W*+(?:yes|enter(?: (?:the )?(?:web)?site| here)?|i agree|i am|continue|confirm|verify)\W*+"
)
_ACCEPT = re.compile(
    r"(?:i )?(?:accept|agree|allow|ok|got it|(?:alle )?akzeptieren|(?:tout )?accepter|aceptar)\b.*"
)
_GATE_NAME = re.compile(
    r"(?<!\S)(?:js-|modal-)?age[-_]?(?:gate|verif|check|confirm|disclaimer|warning)", re.I
)
_MENTIONS_AGE = re.compile(rf"\b(?:{_AGE}|date of birth|your age|legal age|adults?)\b")
_CHALLENGE_TITLE = re.compile(
    r"just a moment\W*+$|attention required! \| cloudflare|ddos-guard|checking your browser"
    r"|pardon our interruption|human verification|vercel security checkpoint"
    r"|are you a (?:ro)?bot\W*+$|robot check$|making sure you.re not a bot"
)
_CHALLENGE_TEXT = re.compile(
    r"verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|checking (?:your browser|if the site connection is secure)"
    r"|enable javascript and cookies to continue|unusual traffic from your|incapsula incident id"
)
_CHALLENGE_CODE = re.compile(
    r"_cf_chl_opt|captcha-delivery\.com|px-captcha|anubis_challenge|sucuri_cloudproxy_js"
)
_APP_ROOTS = frozenset({"root", "app", "__next", "__nuxt", "___gatsby", "app-root", "svelte"})
_UNSEEN = frozenset({"script", "style", "title", "textarea", "iframe", "noembed"})


class SignCollector:
    def __init__(self, headers: Mapping[str, str]) -> None:
        """Header names are in lower case."""
        self._signs: set[Sign] = set()
        self._see_rating(headers.get("rating", ""))
        if {headers.get("cf-mitigated"), headers.get("x-amzn-waf-action")} & {"challenge", "captcha"}:
            self._signs.add(Sign.challenge)
        self._texts: list[str] = []
        self._length = 0
        self.title = self.description = ""
        self.prose = 0
        """The characters of text outside links and buttons."""
        self.has_button = self._has_accept = False
        self._label: str | None = None  # of the open link or button
        self._has_script = self._has_app_root = self._has_challenge_code = False
        self._has_gate_name = self._has_enter = False

    def see(self, tag: Tag) -> None:
        name, attributes, text = tag
        if name == "script":
            self._has_script = self._has_script or "json" not in attributes.get("type", "")
            if _CHALLENGE_CODE.search(f"{attributes.get('src')} {attributes.get('id')} {text[:2000]}"):
                self._has_challenge_code = True
        elif name == "title":
            self.title = self.title or _summary(unescape(text[:2000]))
        elif name == "meta":
            about = attributes.get("name") or attributes.get("http-equiv", "")
            if about.lower() == "rating":
                self._see_rating(attributes.get("content", ""))
            elif (about or attributes.get("property", "")).lower() in ("description", "og:description"):
                self.description = self.description or _summary(attributes.get("content", "")[:2000])
        elif name == "input" and attributes.get("type", "").lower() == "password":
            self._signs.add(Sign.sign_in)
        elif name == "input" and attributes.get("type", "").lower() in ("submit", "button"):
            self.has_button = True
            self._see_label(attributes.get("value", ""))
        elif name in ("a", "button", "/a", "/button"):
            self.has_button = self.has_button or name == "button"
            self._see_label(self._label)
            self._label = None if name[0] == "/" else ""
        identifier = attributes.get("id", "")
        self._has_app_root = self._has_app_root or identifier in _APP_ROOTS or name == "app-root"
        if attributes and _GATE_NAME.search(f"{identifier} {attributes.get('class', '')}"):
            self._has_gate_name = True
        if text and name not in _UNSEEN and not text.isspace():
            self._see_text(text)

    def signs(self, shown_images: int, links: int) -> frozenset[Sign]:
        signs = set(self._signs)
        text = _words(" ".join(self._texts))
        if (self._has_enter and _AGE_DEMAND.search(text)) or (
            self._has_gate_name and _MENTIONS_AGE.search(text)
        ):
            signs.add(Sign.age_gate)
        if self._has_accept and "cookie" in text:
            signs.add(Sign.cookie_wall)
        if len(text) < _SHORT_PAGE and self._is_challenge(
            text, bare=not shown_images and links <= _SHELL_LINKS
        ):
            signs.add(Sign.challenge)
        empty = len(text) < _EMPTY_PAGE and not shown_images and links <= _SHELL_LINKS
        waits = (
            self._has_app_root
            or "javascript" in text
            or (not links and text.strip(". \u2026") in ("", "loading"))
        )
        if self._has_script and empty and waits and Sign.challenge not in signs:
            signs.add(Sign.script_only)
        return frozenset(signs)

    def _is_challenge(self, text: str, bare: bool) -> bool:
        clues = (
            _CHALLENGE_TITLE.match(self.title.lower()),
            _CHALLENGE_TEXT.search(text),
            self._has_challenge_code,
        )
        return sum(map(bool, clues)) >= (1 if bare else 2)

    def _see_rating(self, rating: str) -> None:
        if _RTA in rating.lower():
            self._signs |= {Sign.self_label, Sign.rta}
        elif rating.strip().lower() in _ADULT_RATINGS:
            self._signs.add(Sign.self_label)

    def _see_text(self, text: str) -> None:
        self.prose += len(text.strip()) if self._label is None else 0
        if self._length < _TEXT_KEPT:
            self._texts.append(text.strip()[:_TEXT_KEPT])
            self._length += len(self._texts[-1]) + 1
        if self._label is not None and len(self._label) <= _LABEL_LENGTH:
            self._label += " " + text.strip()[: _LABEL_LENGTH + 1]

    def _see_label(self, label: str | None) -> None:
        if label and len(label) <= _LABEL_LENGTH:
            label = _words(label)
            self._has_enter = self._has_enter or _ENTER.fullmatch(label) is not None
            self._has_accept = self._has_accept or _ACCEPT.fullmatch(label) is not None
            if _AGE_CLAIM.fullmatch(label):
                self._signs.add(Sign.age_gate)


def _summary(text: str) -> str:
    """For a person to read, in any terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))[:_SUMMARY_LENGTH]


def _words(text: str) -> str:
    return " ".join(unescape(text).lower().split())
