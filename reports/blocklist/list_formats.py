"""The formats' names, apart from their code, so that --help need not load it."""

from enum import StrEnum


class ListFormat(StrEnum):
    DOMAINS = "domains"
    URLS = "urls"
    HOSTS = "hosts"
    ADBLOCK = "adblock"
    ADGUARD = "adguard"
    DNSMASQ = "dnsmasq"
    UNBOUND = "unbound"
    RPZ = "rpz"
    SQUID = "squid"
    SQUID_URLS = "squid-urls"
    UT1 = "ut1"
    NFTABLES = "nftables"
