"""Whether filters block a host, URL or image, why, and since when."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from reports.blocklist.brake import why_held
from reports.blocklist.effects import effects_on, in_words
from reports.blocklist.formats import FORMATS, Reader
from reports.blocklist.nearby import Nearby
from reports.blocklist.publishing import parts_of
from reports.blocklist.rules import Decision, Ground, Rules
from reports.blocklist.rulings import Action, list_overrides, ruling_row, standing_rulings
from reports.blocklist.subscriptions import find_subscription
from reports.blocklist.suspects import FREE_REMOVALS
from reports.blocklist.targets import Target, TargetKind, front_page, parse_target, url_of
from reports.times import iso
from reports.verdicts.policy import DAY_SECONDS, verdict_rules
from store.codes import Verdict
from store.database import Store
from store.schema.evidence import pictures, sources

COLUMNS = (
    *("name", "blocked", "why", "since", "rule", "list", "source", "verdict", "author", "note", "expires"),
    *("partly", "effect", "held", "waiting", "filters"),
)
TRAFFIC_COLUMNS = ("host", "requests", "share", "rule", "by")
BRAKED = "the brake keeps an older list in the filters"
_IMAGE_EFFECT = "No filter knows an image's hash. Check a URL of it to see what filters do."


def check(connection: Connection, text: str, *, approved_only: bool | None = None) -> dict[str, Any]:
    """A row of COLUMNS. Call reports.blocklist.overrides.bring_up_to_date first.

    `blocked` is what the list that filters get says, after the brake. `filters` has what each one does.
    """
    target, parts = parse_target(text), parts_of(connection, approved_only)
    _, *waiting = standing_rulings(connection, [target.key]).get(target.key, [None])
    row: dict[str, Any] = dict.fromkeys(COLUMNS) | {
        "name": target.name,
        "blocked": False,
        "partly": False,
        "held": why_held(connection, parts),
        "waiting": [ruling_row(one) for one in waiting if one],
        "filters": [],
    }
    if target.kind is TargetKind.IMAGE:
        return row | _of_image(connection, target) | {"effect": _IMAGE_EFFECT}
    url = url_of(target.name) if target.kind is TargetKind.URL else front_page(target.name)
    own_name = verdict_rules(connection).namer.source_of(url).name
    own, nearby = _source(connection, own_name), Nearby(connection, url, own_name)
    if own is not None:
        row |= {"source": own.name, "verdict": own.verdict}
    rules = nearby.read(connection, parts)
    newest = nearby.read(connection, parts, past_the_brake=True) if row["held"] else rules
    decision, effects = rules.for_url(url), effects_on(rules, url)
    latest, everything = newest.for_url(url), parts_of(connection, False)
    left_out = not latest.by and parts != everything and nearby.read(connection, everything).for_url(url)
    if left_out and left_out.blocked:
        row["why"] = f"only approved entries are listed, and nobody has approved {left_out.name}"
    else:
        row |= _explained(connection, latest, own, nearby)
    if newest is not rules and effects_on(newest, url) != effects:
        row["why"] = f"{BRAKED}. In the newest, {row['why']}"
        row["rule"] = decision.name or None
    row["list"] = decision.list or None
    # A list of exact names lacks most subdomains, which is no news about this one.
    exact = {name for name, format in FORMATS.items() if format.exact_names}
    usual = [one for one in effects if one.reader is not Reader.OTHER and one.filter not in exact]
    return row | {
        "blocked": decision.blocked,
        "partly": any({one.blocked, one.blocked_in_tunnel} != {decision.blocked} for one in usual),
        "effect": in_words(effects),
        "filters": [effect._asdict() for effect in effects],
    }


def with_effects(store: Store, rulings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rulings just made or removed, each with what filters will do. Of many, only whether they are `held`."""
    with store.snapshot() as connection:
        if len(rulings) > FREE_REMOVALS:
            held = why_held(connection)
            return [row | {"partly": False, "effect": None, "filters": [], "held": held} for row in rulings]
        return [_with_effect(connection, row) for row in rulings]


def blocked_traffic(rules: Rules, requests: Counter[str]) -> Iterator[dict[str, Any]]:
    """Rows of TRAFFIC_COLUMNS for the hosts that the list blocks, the busiest first."""
    total = requests.total()
    for host, count in sorted(requests.items(), key=lambda entry: (-entry[1], entry[0])):
        if (decision := rules.for_host(host)).blocked:
            share = round(count / total, 4)
            yield {"host": host, "requests": count, "share": share, "rule": decision.name, "by": decision.by}


def _with_effect(connection: Connection, ruling: dict[str, Any]) -> dict[str, Any]:
    answer, remarks = check(connection, ruling["target"]), list(ruling["remarks"])
    if ruling["in_force"] and (ruling["action"], ruling["kind"]) == (Action.ALLOW, TargetKind.DOMAIN):
        # In a format of two lists, an exception opens all below it.
        below = list_overrides(
            connection, action=Action.BLOCK, name=f".{ruling['target']}", limit=FREE_REMOVALS
        )
        answers = (
            check(connection, row["target"])
            for row in below
            if row["kind"] == TargetKind.DOMAIN and row["target"].endswith(ruling["target"])
        )
        remarks += [
            f"The block of {one['name']} is weakened: {one['effect']}" for one in answers if one["partly"]
        ]
    effect = {field: answer[field] for field in ("partly", "effect", "filters", "held")}
    return ruling | effect | {"remarks": remarks}


def _explained(
    connection: Connection, decision: Decision, own: Row[Any] | None, nearby: Nearby
) -> dict[str, Any]:
    if decision.by is Ground.VERDICT:
        return _by_verdict(connection, decision)
    if decision.by is Ground.LIST:
        does = "has" if decision.blocked else "makes an exception for"
        since = iso(find_subscription(connection, decision.list).updated_at)
        why = f"the subscribed list {decision.list} {does} {decision.name}"
        why += "" if decision.blocked else _only_in_our_list(decision.name)
        return {"why": why, "rule": decision.name, "since": since}
    if decision.by:
        # It may have ended since the rules were read.
        return _by_override(connection, parse_target(decision.name)) or {"why": "an override has just ended"}
    if sha256 := nearby.last_image(connection):
        ordered = _by_override(connection, Target(TargetKind.IMAGE, sha256.hex()))
        if ordered and not ordered["blocked"]:
            return ordered
    if own is None:
        return {"why": "it has not been scanned"}
    only_urls = ", so only its flagged URLs are listed" if own.verdict == Verdict.MIXED else ""
    return {"why": f"{own.name} is {own.verdict}{only_urls}: {own.reason}", "since": iso(own.since)}


def _source(connection: Connection, name: str) -> Row[Any] | None:
    return connection.execute(select(sources).where(sources.c.name == name)).first()


def _by_verdict(connection: Connection, decision: Decision) -> dict[str, Any]:
    if (source := _source(connection, decision.name)) is None:
        return {"why": f"{decision.name} has just been forgotten"}
    why = (
        f"{source.name} is {source.verdict}: {source.flagged} of {source.images} distinct images are flagged"
    )
    if source.verdict == Verdict.MIXED:
        why = f"this image is flagged, and {why}"
    elif not decision.blocked:
        why += f", so it is excepted from its blocked parent{_only_in_our_list(source.name)}"
    elif not source.flagged:
        why = f"{source.name} is {source.verdict}: {source.reason}"
    expires = source.evidence_at and source.evidence_at + verdict_rules(connection).expiry_days * DAY_SECONDS
    times = {"since": iso(source.since), "expires": iso(expires)}
    return {"why": why, "rule": source.name, "note": source.problem, **times}


def _only_in_our_list(name: str) -> str:
    return f", but only where that leaves your other lists alone. `pixsieve allow {name}` opens it everywhere"


def _by_override(connection: Connection, target: Target) -> dict[str, Any]:
    if not (standing := standing_rulings(connection, [target.key])):
        return {}
    ruling = ruling_row(standing[target.key][0])
    return {field: ruling[field] for field in ("since", "author", "note", "expires")} | {
        "blocked": ruling["action"] == Action.BLOCK,
        "why": f"an operator {ruling['action']}ed the {ruling['kind']} {ruling['target']}",
        "rule": ruling["target"],
    }


def _of_image(connection: Connection, target: Target) -> dict[str, Any]:
    if ordered := _by_override(connection, target):
        return ordered
    query = select(pictures.c.flagged).where(pictures.c.sha256 == bytes.fromhex(target.name))
    flagged = connection.scalar(query.order_by(pictures.c.chain_id.desc()).limit(1))
    if flagged is None:
        return {"why": "it has not been scanned"}
    return {
        "why": "it is flagged; whether a URL of it is listed depends on the source"
        if flagged
        else "it is clear"
    }
