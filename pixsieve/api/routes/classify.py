"""Classifying one uploaded picture, video or PDF."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fastapi import APIRouter, UploadFile

from classifiers.media.files import subject_of
from pixsieve.api.context import SUBMIT, Server, Service
from pixsieve.api.errors import TooLarge
from pixsieve.api.models import Image
from pixsieve.classifying import classified_row
from pixsieve.policies import machine_for
from reports.verdicts.policy import load_policy
from worker.chains import load_choice

router = APIRouter(tags=["classify"], dependencies=SUBMIT)

# Uploads queue here, so they take one core at most, and none of the threads that serve the feeds.
_classifier = ThreadPoolExecutor(1, "classify")


@router.post("/classify", response_model=Image)
async def classify(file: UploadFile, server: Server) -> Any:
    """Under the store's policy. Nothing is stored."""
    if (file.size or 0) > (limit := server.settings.max_image_bytes):
        raise TooLarge(f"The image is larger than {limit:d} bytes (max_image_bytes).")
    return await asyncio.wrap_future(_classifier.submit(_classify, file, server))


def _classify(file: UploadFile, server: Service) -> dict[str, Any]:
    settings = server.settings
    with server.store.read() as connection:
        policy = load_policy(connection)
    chain = load_choice(policy.chain, settings.limits, machine_for(settings))
    take = partial(subject_of, file.file.read(), settings.max_pixels)
    return classified_row(file.filename or "", None, take, chain, policy, server.store)
