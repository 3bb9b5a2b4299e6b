"""Every page. No form gets past this router unless it came from one of them."""

from fastapi import APIRouter, Depends

from pixsieve.dashboard.forgery import refuse_forgery
from pixsieve.dashboard.forms.refusals import keep_typed
from pixsieve.dashboard.forms.sending import send_once
from pixsieve.dashboard.forms.staleness import note_last_event
from pixsieve.dashboard.pages import (
    changes,
    decisions,
    feeds,
    jobs,
    lists,
    new_job,
    overrides,
    overview,
    review,
    sign_in,
    sources,
    tokens,
    watches,
)

router = APIRouter(
    dependencies=[
        Depends(refuse_forgery),
        Depends(note_last_event),
        Depends(keep_typed),
        Depends(send_once, scope="function"),
    ]
)
for _page in (
    sign_in,
    overview,
    new_job,
    jobs,
    lists,
    sources,
    review,
    overrides,
    decisions,
    tokens,
    feeds,
    changes,
    watches,
):
    router.include_router(_page.router)
