"""The address guard, as a pure function. Nothing here connects anywhere."""

from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.queue.job_options import NetworkPolicy
from worker.fetch.web.guard import Guard, is_public

INTERNAL = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.0.0.8 192.168.1.1 198.18.0.1
224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 fc00::1 fe80::1%eth0 fec0::1 ff02::1
2001::1 64:ff9b:1::1"""


@pytest.mark.parametrize("address", INTERNAL.split())
def test_an_internal_address_is_refused(address):
    assert not Guard(NetworkPolicy()).allows(address, 80)


@pytest.mark.parametrize("address", ["8.0.0.1", "172.32.0.1", "2600::1"])
def test_a_public_address_is_allowed(address):
    assert Guard(NetworkPolicy()).allows(address, 80)


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/8"))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    wrapped = [
        f"::ffff:{address}",
        f"64:ff9b::{address}",
        str(IPv6Address(0x2002 << 112 | int(address) << 80)),
    ]
    assert {is_public(text) for text in wrapped} == {is_public(str(address))}


def test_a_range_opens_every_port_and_a_typed_address_only_its_own():
    guard = Guard(NetworkPolicy(allow_networks=("10.1.0.0/16",), typed_endpoints=("127.0.0.1 8080",)))
    asked = [
        ("10.1.2.3", 22),
        ("::ffff:10.1.2.3", 80),
        ("10.2.0.1", 80),
        ("127.0.0.1", 8080),
        ("127.0.0.1", 80),
    ]
    assert [guard.allows(*endpoint) for endpoint in asked] == [True, True, False, True, False]
