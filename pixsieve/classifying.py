"""Classifying single files under a policy, with nothing stored."""

import hashlib
from typing import TYPE_CHECKING, Any

from classifiers.results import Refused
from reports.blocklist.rulings import known_images
from reports.queries.images import image_row
from reports.verdicts.policy import Policy, rounded
from store.codes import Outcome
from store.database import Store
from worker.outcomes import outcome_of

if TYPE_CHECKING:
    from classifiers.chain import Chain


def classified_row(
    name: str, source: str | None, data: bytes, chain: "Chain", policy: Policy, store: Store | None
) -> dict[str, Any]:
    """A row as `report images` gives it. The store, if any, adds the operator's image overrides."""
    [result] = chain.classify([data])
    if isinstance(result, Refused):
        return image_row(
            name, source, outcome_of(result.reason), reason=result.reason.value, detail=result.detail
        )
    sha256, scores = hashlib.sha256(data).digest(), rounded(result.scores)
    flagged = policy.rule.is_flagged(scores)
    if store is not None:
        with store.read() as connection:
            flagged = known_images(connection, [sha256]).get(sha256, flagged)
    outcome = Outcome.FLAGGED if flagged else Outcome.CLEAR
    return image_row(
        name, source, outcome, score=policy.rule.score(scores), scores=scores, sha256=sha256, skin=result.skin
    )
