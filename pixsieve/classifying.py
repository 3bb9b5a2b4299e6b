"""Classifying single files under a policy, with nothing stored."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from classifiers.errors import RefusedImageError
from classifiers.media.files import Subject, classify_all, identity, stills_by_ranges, subject_of
from classifiers.results import Refused, Scored
from reports.blocklist.rulings import known_images
from reports.queries.images import image_row
from reports.queries.places import worst_place
from reports.verdicts.flags import judged
from reports.verdicts.policy import Policy, rounded
from store.database import Store
from store.queue.job_options import Limits
from worker.fetch.files import look_at, read_file
from worker.outcomes import Failure, outcome_of

if TYPE_CHECKING:
    from classifiers.chain import Chain


def subject_at(path: Path, limits: Limits) -> Subject:
    """A local file as a scan would take it. Raises Failure or RefusedImageError."""
    size, by_ranges = look_at(path, limits)
    if by_ranges:
        return stills_by_ranges(size, partial(read_file, path), limits.max_pixels)
    return subject_of(read_file(path, 0, size), limits.max_pixels)


def classified_row(
    name: str,
    source: str | None,
    take: Callable[[], Subject],
    chain: "Chain",
    policy: Policy,
    store: Store | None,
) -> dict[str, Any]:
    """A row as `report images` gives it. The store, if any, adds the operator's image overrides."""
    result: Scored | Refused | Failure
    try:
        [result] = classify_all(chain, [subject := take()])
    except RefusedImageError as error:
        result = error.refused
    except Failure as failure:
        result = failure
    if not isinstance(result, Scored):
        return image_row(
            name, source, outcome_of(result.reason), reason=str(result.reason), detail=result.detail
        )
    sha256, scores = identity(subject), rounded(result.scores)
    flagged = policy.rule.is_flagged(scores)
    if store is not None:
        with store.read() as connection:
            flagged = known_images(connection, [sha256]).get(sha256, flagged)
    outcome, reason, detail = judged(flagged, *result.gap or ())
    place = worst_place(result.places or {}, scores, policy.rule)
    return image_row(
        name, source, outcome, reason=reason and str(reason), detail=detail, score=policy.rule.score(scores),
        scores=scores, sha256=sha256, skin=result.skin, **place,
    )  # fmt: skip
