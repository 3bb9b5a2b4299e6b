"""`pixsieve explain`: what each stage made of one local file, and a sheet to look at."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from classifiers.errors import ClassifierError, RefusedImageError
from classifiers.results import Refused, Scored
from classifiers.skin.methods import DEFAULT_METHOD, METHODS, SkinMethod, load_method
from pixsieve.cli.output import Format, FormatOption, Row, print_record, print_rows, say
from pixsieve.cli.policy_options import PolicyOptions, effective_policy
from store.codes import Reason
from store.errors import BadValue

if TYPE_CHECKING:
    from classifiers.chain import Chain, ChainStep, Explanation
    from classifiers.media.files import Subject
    from reports.verdicts.policy import FlagRule

SHEET_SOURCE_SIDE = 640
MAX_MIRROR_RADIUS = 2000
SCORES_SHOWN = 3


def explain(
    file: Annotated[Path, Argument(metavar="FILE", help="A local picture, video or PDF.")],
    options: PolicyOptions,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE.png", help="The sheet. Default: <name>.explain.png.")
    ] = None,
    method: Annotated[str, Option(help=f"The sheet's skin method: {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    compare: Annotated[
        Path | None, Option(metavar="FILE", help="Also give Park's similarity to this image.")
    ] = None,
    unwarp: Annotated[
        str | None,
        Option(
            metavar="X,Y,RADIUS", help="Explain the panorama in this omnidirectional mirror, and save it."
        ),
    ] = None,
    flip: Annotated[bool, Option("--flip", help="Turn that panorama upside down.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show each stage's finding and time for one image, and draw what the methods see."""
    from reports.queries.places import worst_place
    from reports.verdicts.flags import judged
    from reports.verdicts.policy import rounded

    out = out or Path(f"{file.stem}.explain.png")
    if out.suffix.lower() != ".png" or out.resolve() in (file.resolve(), (compare or file).resolve()):
        raise BadValue(f"--out needs a .png file other than the input, not {out}.")
    if flip and not unwarp:
        raise BadValue("--flip turns the panorama of --unwarp.")
    subject = _panorama(file, unwarp, flip) if unwarp else _subject(file)
    skin_method = load_method(method)
    policy, chain = effective_policy(options)
    # The first run compiles and imports, which is not the cost of an image.
    blob, result = _worst(subject, chain, policy.rule)
    if isinstance(result, Refused):
        raise _no_score(file, result.reason, result.detail)
    explanation = chain.explain(blob)
    scores, rule = rounded(result.scores), policy.rule
    label, score = rule.highest_label(scores), rule.score(scores)
    outcome, _, unseen = judged(rule.is_flagged(scores), *result.gap or ())
    place = worst_place(result.places or {}, scores, rule)
    record = {
        "file": str(file),
        "chain": policy.chain.name,
        "outcome": outcome.value,
        **({"detail": unseen} if unseen else {}),
        "label": label,
        "score": score,
        "threshold": rule.threshold,
        **{name: value for name, value in place.items() if value is not None},
        **({"similarity": _similarity(explanation, compare)} if compare else {}),
        "sheet": str(out),
        "stages": [_step_row(step) for step in explanation.steps],
    }
    headline = f"Flagged: {label}" if outcome == "flagged" else f"{outcome.capitalize()}: score"
    _draw(blob, explanation, f"{headline} {score:.2f}", skin_method, out)
    if unwarp:
        (saved := out.with_suffix(".panorama.png")).write_bytes(blob)
        say(f"Saved the panorama as {saved}.")
    if format is Format.CSV:
        print_rows(map(_step_row, explanation.steps), format)
    else:
        print_record(record, format)


def _subject(file: Path) -> "Subject":
    from pixsieve.classifying import subject_at
    from pixsieve.settings import load_settings
    from worker.outcomes import Failure

    try:
        return subject_at(file, load_settings().limits)
    except RefusedImageError as error:
        raise _no_score(file, error.refused.reason, error.refused.detail) from None
    except Failure as failure:
        if failure.reason == Reason.UNREADABLE:
            raise ClassifierError(f"{file} cannot be read: {failure.detail}.") from None
        raise _no_score(file, failure.reason, failure.detail) from None


def _no_score(file: Path, reason: str, detail: str) -> ClassifierError:
    return ClassifierError(f"{file} gets no score ({reason}): {detail}.")


def _worst(subject: "Subject", chain: "Chain", rule: "FlagRule") -> tuple[bytes, Scored | Refused]:
    """The picture to show, which is the worst of several stills, and the result of the whole."""
    from classifiers.media.files import files_of
    from classifiers.media.stills import combine

    blobs = files_of(subject)
    results = chain.classify(blobs)
    scores = [rule.score(one.scores) if isinstance(one, Scored) else -1 for one in results]
    whole = results[0] if isinstance(subject, bytes) else combine(subject, results)
    return blobs[scores.index(max(scores))], whole


def _step_row(step: "ChainStep") -> Row:
    highest = sorted(step.finding.scores.items(), key=lambda pair: -pair[1])[:SCORES_SHOWN]
    return {
        "stage": step.name,
        "ms": round(1000 * step.seconds, 1),
        "highest_scores": {label: round(score, 3) for label, score in highest},
        "finding": step.finding.note,
    }


def _draw(blob: bytes, explanation: "Explanation", headline: str, method: SkinMethod, out: Path) -> None:
    """Of an animation, the frame with the strongest box."""
    from classifiers.decode import decode
    from classifiers.explain import draw_sheet

    boxes = [box for step in explanation.steps for box in step.finding.boxes]
    frame = max(boxes, key=lambda box: box.score).frame if boxes else 0
    rgb = decode(blob, long_side=SHEET_SOURCE_SIDE).frames[frame]
    has_detector = any(step.name == "detector" for step in explanation.steps)
    shown = [box for box in boxes if box.frame == frame] if has_detector else None
    draw_sheet(rgb, headline, method, shown).save(out)


def _similarity(explanation: "Explanation", other: Path) -> Row:
    from classifiers.datasets import read_picture
    from classifiers.park.pipeline import similarities

    assert explanation.picture is not None
    return similarities(explanation.picture.frames[0], read_picture(other).frames[0])


def _panorama(file: Path, mirror: str, flip: bool) -> bytes:
    from PIL import Image

    from classifiers.byte_stats.unwarp import unwarp
    from classifiers.datasets import read_picture

    try:
        x, y, radius = map(float, mirror.split(","))
    except ValueError as error:
        raise BadValue(
            f"--unwarp takes X,Y,RADIUS in pixels, such as 320,240,200, not {mirror!r}."
        ) from error
    picture = read_picture(file, long_side=None)
    largest = min(max(picture.width, picture.height), MAX_MIRROR_RADIUS)
    if not (0 <= x < picture.width and 0 <= y < picture.height and 1 <= radius <= largest):
        raise BadValue(
            f"--unwarp needs a centre inside the {picture.width}x{picture.height} image "
            f"and a radius from 1 to {largest}."
        )
    png = io.BytesIO()
    Image.fromarray(unwarp(picture.frames[0], (x, y), round(radius), flip)).save(png, "PNG")
    return png.getvalue()
