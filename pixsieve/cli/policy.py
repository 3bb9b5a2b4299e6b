"""`policy`: what flags an image, and what evidence a verdict needs."""

from dataclasses import asdict, dataclass
from typing import Annotated

from typer import Option

from pixsieve.cli.output import Format, FormatOption, print_record, print_rows, say
from pixsieve.cli.overrides import Author, author_or_user
from pixsieve.cli.policy_options import PolicyOptions
from store.errors import UserError


@dataclass(frozen=True)
class VerdictOptions:
    trust_self_label: Annotated[
        bool | None, Option(help="List sites with the RTA label on most pages: on in a new store.")
    ] = None
    recheck_days: Annotated[float | None, Option(help="A verdict is stale after this long: 30 at first.")] = (
        None
    )
    expiry_days: Annotated[
        float | None, Option(help="Evidence stops counting after this long: 180 at first.")
    ] = None
    adult_share: Annotated[float | None, Option(help="The flagged share above which a site is adult.")] = None
    adult_confidence: Annotated[float | None, Option(help="How sure `adult` must be.")] = None
    false_alarm_rate: Annotated[
        float | None, Option(help="The flagged share that a clean site may show.")
    ] = None
    confidence: Annotated[float | None, Option(help="How sure `mixed` and `clean` must be.")] = None
    min_flags: Annotated[int | None, Option(help="Distinct flagged images that `adult` needs.")] = None
    min_pages: Annotated[
        int | None, Option(help="Pages with flags that a crawled site needs for `adult`.")
    ] = None
    max_images: Annotated[int | None, Option(help="An undecided crawl stops after this many images.")] = None
    shared_host: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="A shared host to add to the built-in ones. Repeatable."),
    ] = None
    unshare_host: Annotated[list[str] | None, Option(metavar="RULE", help="Take back a --shared-host.")] = (
        None
    )


def show(format: FormatOption = Format.TABLE) -> None:
    """Show the policy."""
    from pixsieve.policies import policy_summary, stored_policy
    from pixsieve.settings import load_settings

    print_record(policy_summary(stored_policy(load_settings())), format)


def set_(
    *,
    options: PolicyOptions,
    verdicts: VerdictOptions,
    yes: Annotated[bool, Option("--yes", help="Go ahead even if verdicts change.")] = False,
    author: Author = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Change the policy. Verdicts follow from the stored scores, with no fetch."""
    from pixsieve.policies import machine_for, ready_store, share_models, stored_policy, with_verdict_rules
    from pixsieve.settings import load_settings
    from reports.blocklist.listing import UNRELIABLE_CHAINS
    from reports.verdicts.policy_change import NeedsConfirmation, change_policy
    from store.model_files import forget_unused_models
    from worker.chains import load_choice

    settings = load_settings()
    old = stored_policy(settings)
    values = asdict(verdicts)
    added, removed = values.pop("shared_host") or [], values.pop("unshare_host") or []
    shared = tuple(
        rule for rule in dict.fromkeys([*old.verdicts.shared_hosts, *added]) if rule not in removed
    )
    new = with_verdict_rules(options.applied_to(old, settings.cache_dir), shared_hosts=shared, **values)
    if new.chain != old.chain:
        load_choice(new.chain, settings.limits, machine_for(settings))
    store = ready_store(settings)
    if options.model or options.chain:
        share_models(store, new.chain, settings.cache_dir)
    try:
        changes = change_policy(store, new, confirmed=yes, author=author_or_user(author))
    except NeedsConfirmation as error:
        print_rows((change._asdict() for change in error.changes), format)
        raise UserError(f"{error} Add --yes to go ahead.") from None
    finally:
        store.write(forget_unused_models)
    print_rows((change._asdict() for change in changes), format, ("source", "old", "new"))
    flags = ", ".join(new.rule.flags)
    say(
        f"Chain {new.chain.name} flags {flags} from {new.rule.threshold:g}. Verdicts changed: {len(changes)}."
    )
    if new.chain.name in UNRELIABLE_CHAINS:
        say("Under this chain, lists hold only what a person has blocked. --all-verdicts lists the rest too.")
