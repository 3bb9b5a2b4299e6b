"""`doctor`: check a set-up."""

from typing import Annotated

import typer
from typer import Argument

from pixsieve.cli.job_options import DnsServers, MachineFlags, S3Anonymous, S3Endpoint, S3RequesterPays
from pixsieve.cli.output import Format, FormatOption, print_rows
from store.errors import BadValue


def doctor(
    buckets: Annotated[
        list[str] | None, Argument(metavar="[s3://BUCKET/PREFIX]...", help="Buckets to try as well.")
    ] = None,
    *,
    s3_endpoint: S3Endpoint = None,
    s3_anonymous: S3Anonymous = False,
    s3_requester_pays: S3RequesterPays = False,
    dns_server: DnsServers = None,
    machine: MachineFlags,
    format: FormatOption = Format.TABLE,
) -> None:
    """Try the store, the broker, the model and any bucket, and say how to mend what fails."""
    from pixsieve.doctor import Status, examine
    from store.names.s3_urls import SCHEME, parse_s3

    if not all(bucket.startswith(SCHEME) for bucket in buckets or []):
        raise BadValue("Write a bucket as s3://BUCKET/PREFIX.")
    settings = machine.settings().replacing(s3_endpoint=s3_endpoint, s3_anonymous=s3_anonymous or None)
    settings = settings.replacing(dns_server=dns_server, s3_requester_pays=s3_requester_pays or None)
    findings = dict(examine(settings, [parse_s3(bucket) for bucket in buckets or []]))
    print_rows(({"check": name, **finding._asdict()} for name, finding in findings.items()), format)
    if any(finding.status is Status.FAILED for finding in findings.values()):
        raise typer.Exit(1)
