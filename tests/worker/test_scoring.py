"""The classifier thread, given several pictures at once."""

import asyncio
from types import SimpleNamespace

import pytest

from classifiers.chain import Chain
from classifiers.spec import resolve_chain
from reports.verdicts.policy import ChainChoice
from store.database import Store
from store.queue.job_options import JobOptions
from tests.support.onnx_models import colour_model
from tests.support.swatches import encoded, swatch
from worker.chains import Machine
from worker.scoring import Scorer

DARK = encoded(swatch((30, 30, 30)))
BRIGHT = [encoded(swatch((200 + number, 200, 220))) for number in range(6)]


@pytest.fixture
def score(tmp_path):
    """With a model that cannot score a dark picture, and a store that answers only with errors."""
    spec = resolve_chain(model=str(colour_model(tmp_path / "model", last="Sqrt")))
    chain = ChainChoice(spec.name, spec.version, spec.to_json())
    work = SimpleNamespace(job_id=1, priority=0, chain_id=1, chain=chain, options=JobOptions())

    async def score_all(blobs):
        scorer = Scorer(Store(f"sqlite:///{tmp_path}/empty.db"), Machine(None))
        return await asyncio.gather(*(scorer.score(blob, work) for blob in blobs), return_exceptions=True)

    return lambda blobs: asyncio.run(score_all(blobs))


def test_pictures_reach_the_chain_together_once_each_and_score_as_they_do_alone(score, monkeypatch):
    alone = [score([blob])[0] for blob in BRIGHT]
    calls, classify = [], Chain.classify
    monkeypatch.setattr(Chain, "classify", lambda chain, blobs: calls.append(blobs) or classify(chain, blobs))
    *together, dark, junk = score([*BRIGHT, *BRIGHT, DARK, b"junk"])
    assert together == alone * 2
    assert (dark.reason, junk.reason) == ("unsupported_image", "not_an_image")
    assert max(map(len, calls)) > 1
    assert sum(map(len, calls)) == len(BRIGHT) + 2


def test_a_picture_that_meets_a_bug_fails_alone(score, monkeypatch):
    classify = Chain.classify
    monkeypatch.setattr(
        Chain, "classify", lambda chain, blobs: 1 / 0 if BRIGHT[3] in blobs else classify(chain, blobs)
    )
    answers = score(BRIGHT)
    assert isinstance(answers.pop(3), ZeroDivisionError)
    assert all(answer.scored.scores for answer in answers)
