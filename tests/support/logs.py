"""A line of each supported log, in which one person asks for one site. Every field that can names them."""

import json

CLIENT, HOST = "192.0.2.7", "www.shop.example"
PRIVATE = (CLIENT, "alice", "reset", "token", "mail.example", "dns.example")
_URL, _REFERRER = f"http://{HOST}/reset?token=1", "https://mail.example/reset?token=2"
_CONNECTION = {
    "ts": "1798908013.983000",
    "uid": "CHhAvVGS1DHFjwGM9",
    "id.orig_h": CLIENT,
    "id.orig_p": "51716",
    "id.resp_h": "198.51.100.9",
    "id.resp_p": "80",
}
ZEEK = {
    "dns": {"proto": "udp", "query": HOST, "qtype_name": "A", "answers": "dns.example,198.51.100.9"},
    "http": {
        "trans_depth": "1",
        "method": "GET",
        "host": f"{HOST}:8080",
        "uri": "/reset?token=1",
        "referrer": _REFERRER,
        "user_agent": "Mozilla/5.0 (X11; Linux)",
        "username": "alice",
    },
    "ssl": {"version": "TLSv13", "server_name": HOST, "subject": "CN=mail.example"},
}
_ADGUARD = {"T": "2027-01-02T16:39:17.1+01:00", "QH": HOST, "QT": "AAAA", "QC": "IN", "CID": "alice"}
_ADGUARD |= {"Upstream": "https://dns.example:443/dns-query", "IP": CLIENT, "Result": {}, "Elapsed": 264779}
_ADGUARD_API = {"client": CLIENT, "elapsedMs": "0.1", "question": {"name": HOST, "type": "HTTPS"}}
_COMMON = f'{CLIENT} - alice [02/Jan/2027:16:39:17 +0000] "GET {_URL} HTTP/1.1" 200 252'


def zeek_table(fields):
    record = _CONNECTION | fields
    head = [r"#separator \x09", "#unset_field\t-", "\t".join(["#fields", *record]), "#types\ttime\tstring"]
    return [*head, "\t".join(record.values()), "#close\t2027-01-02-17-00-00"]


MESSAGES = {
    "squid": [f"1798908013.983      2 {CLIENT} TCP_MISS/200 252 GET {_URL} alice HIER_DIRECT/198.51.100.9 -"],
    "squid common": [f"{_COMMON} TCP_MISS:HIER_DIRECT"],
    "squid combined": [f'{_COMMON} "{_REFERRER}" "Mozilla/5.0" TCP_MISS:HIER_DIRECT'],
    "dnsmasq": [f"query[A] {HOST} from {CLIENT}", f"query[PTR] 7.2.0.192.in-addr.arpa from {CLIENT}"],
    "dnsmasq extra": [f"UDP 3 {CLIENT}/46326 query[HTTPS] {HOST} from {CLIENT}"],
    "unbound": [f"[61095:1] info: {CLIENT} {HOST}. A IN", f"[61095:1] info: {CLIENT} alices-pc.corp. A IN"],
    "unbound tagged": [
        f"[6739:3] query: {CLIENT} {HOST}. A IN",
        f"[6739:3] reply: {CLIENT} {HOST}. A IN NOERROR 0.000000 1 72",
    ],
    "unbound replies": [f"[6739:3] info: {CLIENT} {HOST}. A IN NOERROR 0.000000 1 72"],
    "named": [f"client @0x7fa0d607f200 {CLIENT}#63565 ({HOST}): query: {HOST} IN A +E(0)K (192.0.2.53)"],
    "named old": [f"client {CLIENT}#53311: query: {HOST.upper()} IN TYPE65 -EDC (192.0.2.53)"],
    "named view": [
        f"02-Jan-2027 16:39:17.123 queries: info: client @0x7f {CLIENT}#63565/key alice ({HOST}): "
        f"view staff: query: {HOST} IN AAAA +T (192.0.2.53) [ECS 192.0.2.0/24/0]",
        f"02-Jan-2027 16:39:17.124 query-errors: info: client @0x7f {CLIENT}#63565 ({HOST}): query failed",
    ],
    "adguard": [json.dumps(_ADGUARD), json.dumps(_ADGUARD | {"QT": "TXT"})],
    "adguard api": [json.dumps(_ADGUARD_API | {"upstream": "tls://dns.example"})],
    **{f"zeek {log}": zeek_table(fields) for log, fields in ZEEK.items()},
    **{f"zeek {log} json": [json.dumps(_CONNECTION | fields)] for log, fields in ZEEK.items()},
}
"""The first word of each key is the program's name in syslog."""

PREFIXES = {
    "none": "",
    "rfc 3164": "Jan  2 16:39:17 gateway.example {}[812]: ",
    "rfc 3164 as sent": "<30>Jan  2 16:39:17 {}: ",
    "rsyslog": "2027-01-02T16:39:17.611054+01:00 gateway {}[812]: ",
    "openwrt": "Sat Jan  2 16:39:17 2027 daemon.info {}[1]: ",
    "pfsense": "<30>1 2027-01-02T16:39:17.611054-05:00 gateway.example {} 61095 - - ",
    "opnsense": '<30>1 2027-01-02T16:39:17+01:00 gateway.example {} 6739 - [meta sequenceId="529"] ',
}


def log_text(log, prefix="none"):
    return "".join(f"{PREFIXES[prefix].format(log.split()[0])}{line}\n" for line in MESSAGES[log])


def lookups(*hosts, client=CLIENT):
    """As dnsmasq writes them."""
    return "".join(f"Jan  4 10:00:00 dnsmasq[7]: query[A] {host} from {client}\n" for host in hosts)


def append(path, text):
    with path.open("a") as file:
        file.write(text)
