"""Where the store's policy meets the classifiers: choosing chains and labels, and opening a ready store."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from classifiers.model.source import model_folder
from classifiers.spec import ChainSpec, installed_version, resolve_chain
from pixsieve.settings import Settings
from pixsieve.stores import store_if_any
from reports.verdicts.policy import ChainChoice, FlagRule, Policy, find_policy, lock_policy, save_policy
from store.database import Store, open_store
from store.errors import BadValue, Conflict
from store.model_files import save_model
from store.names.shared_hosts import BadSharedHost, SharedHosts
from worker.chains import Machine, with_its_models

LABELS_SHOWN = 24


@dataclass(frozen=True)
class PolicyRequest:
    """What the user asked to change; the rest stays as it is."""

    preset: str | None = None
    flags: Sequence[str] = ()
    threshold: float | None = None
    chain: str | None = None
    model: str | None = None
    second_opinion: bool = False


def spec_of(policy: Policy) -> ChainSpec:
    return ChainSpec.from_json(policy.chain.spec)


def default_policy() -> Policy:
    spec = resolve_chain()
    return Policy(_choice(spec), FlagRule(spec.default_flags))


def requested_policy(old: Policy, request: PolicyRequest, cache_dir: Path | None = None) -> Policy:
    spec, rule = spec_of(old), old.rule
    if request.chain or request.model or request.second_opinion:
        spec = resolve_chain(request.chain or "default", request.model, request.second_opinion, cache_dir)
        if not set(rule.flags) <= set(spec.labels):
            rule = FlagRule(spec.default_flags)
    if request.preset is not None and request.preset not in spec.presets:
        known = ", ".join(spec.presets) or "none; use --flag"
        raise BadValue(f"The chain {spec.name} has no preset {request.preset!r}. Its presets: {known}.")
    for label in request.flags:
        if label not in spec.labels:
            shown = (
                spec.labels
                if len(spec.labels) <= LABELS_SHOWN
                else get_close_matches(label, spec.labels, 5, 0)
            )
            raise BadValue(f"The chain {spec.name} has no label {label!r}. Choose from: {', '.join(shown)}.")
    asked = (*spec.presets.get(request.preset or "", ()), *request.flags)
    flags = tuple(dict.fromkeys(asked)) or rule.flags
    if not flags:
        raise BadValue(f"Say which labels of {spec.name} flag an image, with --flag LABEL.")
    threshold = rule.threshold if request.threshold is None else request.threshold
    adding_up = tuple(labels for labels in spec.softmaxes if len(set(labels) & set(flags)) > 1)
    return replace(old, chain=_choice(spec), rule=FlagRule(flags, threshold, adding_up))


def with_verdict_rules(policy: Policy, **values: Any) -> Policy:
    """Values that are None stay as they are."""
    rules = replace(policy.verdicts, **{name: value for name, value in values.items() if value is not None})
    try:
        SharedHosts(rules.shared_hosts)
    except BadSharedHost as error:
        raise BadValue(str(error)) from None
    return replace(policy, verdicts=rules)


def policy_summary(policy: Policy) -> dict[str, Any]:
    spec, flags = spec_of(policy), policy.rule.flags
    return {
        "chain": policy.chain.name,
        "version": policy.chain.version,
        "preset": next((name for name, labels in spec.presets.items() if set(labels) == set(flags)), None),
        "flags": list(flags),
        "threshold": policy.rule.threshold,
        **asdict(policy.verdicts),
        "labels": list(spec.labels),
    }


def stored_policy(settings: Settings) -> Policy:
    """The store's policy, or the default where there is no store."""
    if (store := store_if_any(settings)) is None:
        return default_policy()
    with store.read() as connection:
        return find_policy(connection) or default_policy()


def ready_store(settings: Settings) -> Store:
    """The store, made and given the default policy if need be."""
    store = open_store(settings.database_url, create=True)
    with store.read() as connection:
        if find_policy(connection) is not None:
            return store
    default = default_policy()

    def begin(connection: Connection) -> None:
        lock_policy(connection)
        if find_policy(connection) is None:
            save_policy(connection, default)

    store.write(begin)
    return store


def machine_for(settings: Settings, threads: int = 1) -> Machine:
    return Machine(settings.cache_dir, settings.precision, threads, settings.database_url)


def share_models(store: Store, chain: ChainChoice, cache_dir: Path) -> None:
    """Copy the chain's converted models into the store, from where workers take them."""
    for pin in ChainSpec.from_json(chain.spec).converted_models:
        folder = model_folder(pin, cache_dir)
        store.write(partial(save_model, sha256=pin.sha256, paths=[folder / file for file in pin.files]))


def check_chain(chain: ChainChoice, settings: Settings) -> None:
    """Fail now, not in mid-job, if this installation would give other scores than the store expects."""
    if (
        installed_version(with_its_models(chain.spec, machine_for(settings)), settings.cache_dir)
        != chain.version
    ):
        raise Conflict(
            f"The store expects version {chain.version} of the chain {chain.name}, and this installation has "
            "another. Install the same release and models everywhere, or adopt this one for new jobs with "
            "`pixsieve policy set --chain`."
        )


def _choice(spec: ChainSpec) -> ChainChoice:
    return ChainChoice(spec.name, spec.version, spec.to_json())
