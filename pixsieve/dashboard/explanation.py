"""Why a site is blocked or open, in words that can be sent to a teacher."""

from typing import Any

from pixsieve.dashboard.wording import counted, date, date_and_time, sentence
from reports.blocklist.check import BRAKED
from store.codes import Cause, Verdict

_APPEAL = "If this seems wrong, tell us, and a person will look at the site."


def explanation(source: dict[str, Any], listing: dict[str, Any]) -> str:
    """`listing` is what `check` says of the source."""
    name, rule = source["source"], (listing["rule"] or "").rstrip("/")
    state = "blocked" if listing["blocked"] else "allowed"
    subject = name if rule in ("", name) else f"{name} is part of {rule}, which"
    if listing["why"].startswith(BRAKED):
        parts = [f"{name} is {'blocked' if listing['blocked'] else 'not blocked'} for now."]
        parts += ["A change to that waits for an administrator to confirm it."]
    elif listing["list"]:
        parts = [f"{subject} is {state} by the list “{listing['list']}”, to which this filter subscribes."]
        parts += [f"That list last changed on {date(listing['since'])}.", _APPEAL]
    elif listing["author"] is not None:
        parts = [f"{subject} was {state} by {listing['author']} on {date(listing['since'])}."]
        parts += [sentence(f"The reason given: {listing['note']}")] if listing["note"] else []
        parts += [f"This lasts until {date_and_time(listing['expires'])}."] if listing["expires"] else []
    elif listing["blocked"]:
        parts = [f"{subject} has been blocked since {date(listing['since'])}."]
        parts += [_finding(source) if rule == name else f"An automatic check judged {rule} an adult site."]
        parts += [_APPEAL]
    elif source["verdict"] == Verdict.MIXED:
        parts = [f"{name} is not blocked as a whole.", _finding(source)]
        parts += ["Only the flagged pictures can be blocked, and only by a filter that sees whole addresses."]
    elif source["verdict"] == Verdict.ADULT:
        parts = [f"{name} is not blocked until an administrator confirms it.", _finding(source)]
    else:
        unsure = ["That is not enough to judge the site."] * (source["verdict"] == Verdict.UNKNOWN)
        parts = [f"{name} is not blocked by this filter.", _finding(source), *unsure]
    return " ".join(parts)


def _finding(source: dict[str, Any]) -> str:
    check = f"An automatic check, last made on {date(source['evidence_from'] or source['last_seen'])},"
    if source["cause"] == Cause.SELF_LABEL and source["verdict"] == Verdict.ADULT:
        return f"{check} found that the site labels itself as meant for adults."
    if not source["images"]:
        return f"{check} has no pictures to go by."
    seen, flagged = counted(source["images"], "different picture"), f"{source['flagged']:,}"
    return f"{check} looked at {seen} and flagged {flagged if source['flagged'] else 'none'} as unsuitable."
