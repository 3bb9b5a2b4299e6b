"""The store's policy: which chain runs, which scores flag an image, and what evidence a verdict needs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, insert, select, update

from store.database import serialise
from store.errors import BadValue, StoreError
from store.names.source_names import SourceNamer
from store.schema.evidence import chains, policy

DEFAULT_THRESHOLD = 0.5
SCORE_DIGITS = 4
ROUNDING_EXCESS = 0.005
"""How far above 1 the rounded scores of one softmax may add up."""
DAY_SECONDS = 86400


@dataclass(frozen=True)
class FlagRule:
    flags: tuple[str, ...]
    threshold: float = DEFAULT_THRESHOLD
    softmaxes: tuple[tuple[str, ...], ...] = ()
    """Each holds all the labels of one softmax. They exclude each other, so the flagged ones add up."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise BadValue(f"The threshold must be above 0 and at most 1, not {self.threshold}.")

    def score(self, scores: Mapping[str, float]) -> float:
        highest = scores.get(self.highest_label(scores), 0.0)
        return max([highest, *(self._flagged_share(scores, labels) for labels in self.softmaxes)])

    def highest_label(self, scores: Mapping[str, float]) -> str:
        """Of those that count. A file of several frames may have one such as `porn+hentai`: a frame's sum."""
        sums = [
            name
            for softmax in self.softmaxes
            for name in scores
            if "+" in name and all(part in self.flags and part in softmax for part in name.split("+"))
        ]
        return max((*self.flags, *sums), key=lambda label: scores.get(label, 0.0))

    def _flagged_share(self, scores: Mapping[str, float], softmax: tuple[str, ...]) -> float:
        flagged = sum(scores.get(label, 0.0) for label in self.flags if label in softmax)
        # An animation keeps each label's highest score. What exceeds 1 comes from different frames.
        excess = sum(scores.get(label, 0.0) for label in softmax) - 1
        return min(round(flagged - (excess if excess > ROUNDING_EXCESS else 0), SCORE_DIGITS), 1.0)

    def label(self, scores: Mapping[str, float]) -> str | None:
        """What flags the image, if its scores do."""
        return max(self.flags, key=lambda label: scores.get(label, 0)) if self.is_flagged(scores) else None

    def is_flagged(self, scores: Mapping[str, float]) -> bool:
        return self.score(scores) >= self.threshold


@dataclass(frozen=True)
class VerdictRules:
    adult_share: float = 0.15
    adult_confidence: float = 0.999
    min_flags: int = 5
    min_pages: int = 3
    false_alarm_rate: float = 0.02
    confidence: float = 0.99
    """For `mixed` and `clean`."""
    max_images: int = 200
    """A crawl that is still undecided stops here."""
    trust_self_label: bool = True
    """List a site that has the RTA label on its front page and most others. A store keeps what it has."""
    recheck_days: float = 30
    expiry_days: float = 180
    shared_hosts: tuple[str, ...] = ()
    """Lines in the syntax of store/names/shared_hosts.txt, added to it."""

    def __post_init__(self) -> None:
        for name in ("adult_share", "adult_confidence", "false_alarm_rate", "confidence"):
            if not 0 < getattr(self, name) < 1:
                raise BadValue(f"{name} must be between 0 and 1, not {getattr(self, name)}.")
        if self.min_flags < 2:
            raise BadValue("min_flags must be at least 2: one picture never blocks a site.")
        if self.min_pages < 1 or self.max_images < self.min_flags:
            raise BadValue("min_pages must be at least 1, and max_images at least min_flags.")
        if not 0 < self.recheck_days <= self.expiry_days < 1e5:
            raise BadValue("recheck_days must be above 0 and no more than expiry_days.")

    @property
    def namer(self) -> SourceNamer:
        return _namer(self.shared_hosts)


@dataclass(frozen=True)
class ChainChoice:
    name: str
    version: str
    spec: str
    """JSON that only the classifiers read."""


@dataclass(frozen=True)
class Policy:
    chain: ChainChoice
    rule: FlagRule
    verdicts: VerdictRules = field(default_factory=VerdictRules)


def rounded(scores: Mapping[str, float]) -> dict[str, float]:
    """Scores as they are stored and judged."""
    return {label: round(score, SCORE_DIGITS) for label, score in scores.items()}


def find_policy(connection: Connection) -> Policy | None:
    row = connection.execute(
        select(chains, policy.c.rules).join(policy, policy.c.chain_id == chains.c.id)
    ).first()
    if row is None:
        return None
    return Policy(ChainChoice(row.name, row.version, row.spec), _rule(row), _verdict_rules(row.rules))


def load_policy(connection: Connection) -> Policy:
    if (found := find_policy(connection)) is None:
        raise StoreError("The store has no policy yet. `pixsieve policy set` gives it the default one.")
    return found


def verdict_rules(connection: Connection) -> VerdictRules:
    return _verdict_rules(connection.scalar(select(policy.c.rules)) or {})


def hold_policy(connection: Connection) -> None:
    """Neither the policy nor an image override changes before the transaction ends."""
    serialise(connection, "policy", shared=True)


def lock_policy(connection: Connection) -> None:
    """Wait for the batches being recorded, and keep others out, so that none is flagged by the old rule."""
    serialise(connection, "policy")


def current_chain_id(connection: Connection) -> int:
    return int(connection.execute(select(policy.c.chain_id)).scalar_one())


def chain_by_id(connection: Connection, chain_id: int) -> ChainChoice:
    row = connection.execute(select(chains).where(chains.c.id == chain_id)).one()
    return ChainChoice(row.name, row.version, row.spec)


def flag_rules(connection: Connection) -> dict[int, FlagRule]:
    """The rule of every chain that the store has used, by the chain's id."""
    rows = connection.execute(select(chains.c.id, chains.c.flags, chains.c.threshold, chains.c.softmaxes))
    return {row.id: _rule(row) for row in rows}


def save_policy(connection: Connection, new: Policy) -> int:
    """Return the chain's id. This derives nothing anew: see reports.verdicts.policy_change."""
    values = {**asdict(new.chain), **asdict(new.rule)}
    chain_id = connection.scalar(
        update(chains).where(chains.c.version == new.chain.version).values(values).returning(chains.c.id)
    )
    if chain_id is None:
        chain_id = connection.execute(insert(chains).values(values).returning(chains.c.id)).scalar_one()
    row = {"id": 1, "chain_id": chain_id, "rules": asdict(new.verdicts)}
    if not connection.execute(update(policy).values(row)).rowcount:
        connection.execute(insert(policy).values(row))
    return int(chain_id)


def _rule(row: Any) -> FlagRule:
    return FlagRule(tuple(row.flags), row.threshold, tuple(map(tuple, row.softmaxes)))


def _verdict_rules(values: Mapping[str, Any]) -> VerdictRules:
    return VerdictRules(**{**values, "shared_hosts": tuple(values.get("shared_hosts", ()))})


@lru_cache(maxsize=4)
def _namer(shared_hosts: tuple[str, ...]) -> SourceNamer:
    return SourceNamer(shared_hosts)
