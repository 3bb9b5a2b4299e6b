"""The options that choose a chain and what it flags."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from classifiers.chain import Chain
    from reports.verdicts.policy import Policy


@dataclass(frozen=True)
class PolicyOptions:
    preset: Annotated[str | None, Option(help="A set of labels: explicit or strict.")] = None
    flag: Annotated[list[str] | None, Option(metavar="LABEL", help="A label that flags. Repeatable.")] = None
    threshold: Annotated[float | None, Option(help="The score from which a label flags; 0.5 at first.")] = (
        None
    )
    chain: Annotated[str | None, Option(help="default, park, bytes, or a chain file.")] = None
    model: Annotated[str | None, Option(help="An image classifier: a folder or a hub name.")] = None
    second_opinion: Annotated[
        bool, Option("--second-opinion", help="Ask --model only about what the chain finds.")
    ] = False

    def applied_to(self, policy: "Policy", cache_dir: Path) -> "Policy":
        from pixsieve.policies import PolicyRequest, requested_policy

        request = PolicyRequest(
            self.preset, self.flag or (), self.threshold, self.chain, self.model, self.second_opinion
        )
        return requested_policy(policy, request, cache_dir)


def effective_policy(options: PolicyOptions) -> "tuple[Policy, Chain]":
    """The store's policy (or the default) under these options, and its chain, loaded."""
    from pixsieve.policies import machine_for, stored_policy
    from pixsieve.settings import load_settings
    from worker.chains import load_choice

    settings = load_settings()
    policy = options.applied_to(stored_policy(settings), settings.cache_dir)
    return policy, load_choice(policy.chain, settings.limits, machine_for(settings))
