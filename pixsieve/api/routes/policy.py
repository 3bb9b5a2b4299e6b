"""The policy. Its chain and model are the operator's to choose, on the command line."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from pixsieve.api.context import ADMIN, READ, Server, Text, Who
from pixsieve.api.models import Error, Reply
from pixsieve.policies import PolicyRequest, policy_summary, requested_policy, with_verdict_rules
from reports.verdicts.judging import Change
from reports.verdicts.policy import load_policy
from reports.verdicts.policy_change import NeedsConfirmation, change_policy

CHANGES_SHOWN = 1000

router = APIRouter(tags=["policy"])


class Policy(Reply):
    chain: str
    version: str
    preset: str | None
    flags: list[str]
    threshold: float
    labels: list[str]


class PolicyChange(BaseModel):
    """What is left out stays as it is. The fields are the options of `pixsieve policy set`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    preset: Text | None = None
    flags: list[Text] = []
    threshold: float | None = None
    adult_share: float | None = None
    adult_confidence: float | None = None
    false_alarm_rate: float | None = None
    confidence: float | None = None
    min_flags: int | None = Field(None, le=10**6)
    min_pages: int | None = Field(None, le=10**6)
    max_images: int | None = Field(None, le=10**6)
    trust_self_label: bool | None = None
    recheck_days: float | None = None
    expiry_days: float | None = None
    shared_hosts: tuple[Text, ...] | None = None
    confirm: bool = Field(False, description="Go ahead even if verdicts change.")


class VerdictChange(Reply):
    source: str
    old: str
    new: str


class Changes(Reply):
    changed: int
    changes: list[VerdictChange] = Field(description=f"The first {CHANGES_SHOWN}.")


class ChangedPolicy(Changes):
    policy: Policy


class Unconfirmed(Changes, Error):
    pass


@router.get("/policy", dependencies=READ, response_model=Policy)
def get_policy(server: Server) -> Any:
    with server.store.read() as connection:
        return policy_summary(load_policy(connection))


@router.patch(
    "/policy", dependencies=ADMIN, response_model=ChangedPolicy, responses={409: {"model": Unconfirmed}}
)
def set_policy(change: PolicyChange, server: Server, caller: Who) -> Any:
    """Verdicts follow from the stored scores. If any would change, it takes `confirm`."""
    with server.store.read() as connection:
        old = load_policy(connection)
    new = requested_policy(old, PolicyRequest(change.preset, change.flags, change.threshold))
    new = with_verdict_rules(new, **change.model_dump(exclude={"preset", "flags", "threshold", "confirm"}))
    try:
        changes = change_policy(server.store, new, confirmed=change.confirm, author=caller.name)
    except NeedsConfirmation as error:
        detail = f'{error} Send "confirm": true to go ahead.'
        return JSONResponse({"detail": detail, **_listed(error.changes)}, 409)
    return {"policy": policy_summary(new), **_listed(changes)}


def _listed(changes: list[Change]) -> dict[str, Any]:
    return {"changed": len(changes), "changes": [change._asdict() for change in changes[:CHANGES_SHOWN]]}
