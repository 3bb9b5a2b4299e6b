"""Which addresses the crawler may connect to."""

import errno
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from store.queue.job_options import NetworkPolicy

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, whatever an older Python says. The last is where Azure's machines reach their host.
_ALSO_INTERNAL = [ip_network(text) for text in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")]


class AddressRefused(OSError):
    def __init__(self, address: str) -> None:
        super().__init__(errno.EACCES, f"{address} is not a public address; --allow-network opens a range")


def _plain(text: str) -> Address:
    address = ip_address(text.partition("%")[0])
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_public(text: str) -> bool:
    address = _plain(text)
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, and that is where the packets end up.
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.sixtofour
        if carried is not None:
            return is_public(str(carried))
        return address in _GLOBAL_UNICAST and address.is_global and address.teredo is None
    return (
        address.is_global and not address.is_multicast and not any(address in net for net in _ALSO_INTERNAL)
    )


class Guard:
    def __init__(self, policy: NetworkPolicy) -> None:
        self._networks = [ip_network(text, strict=False) for text in policy.allow_networks]
        endpoints = (endpoint.split() for endpoint in policy.typed_endpoints)
        self._endpoints = {(_plain(address), int(port)) for address, port in endpoints}

    def allows(self, text: str, port: int) -> bool:
        address = _plain(text)
        opened = (address, port) in self._endpoints or any(address in network for network in self._networks)
        return opened or is_public(text)

    def check(self, text: str, port: int) -> None:
        if not self.allows(text, port):
            raise AddressRefused(text)
