"""The resolver against a DNS server on loopback."""

import asyncio
import socketserver
import threading

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
import pytest

from store.queue.job_options import NetworkPolicy
from worker.fetch.web.resolver import DnsCache, LookupFailed


@pytest.fixture
def name_server():
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query = dns.message.from_wire(self.request[0])
            reply, [question] = dns.message.make_response(query), query.question
            name = question.name.to_text().lower()
            reply.set_rcode(
                {"gone.test.": dns.rcode.NXDOMAIN, "ailing.test.": dns.rcode.SERVFAIL}.get(name, 0)
            )
            if name == "here.test." and question.rdtype == dns.rdatatype.A:
                asked.append(name)
                reply.answer.append(dns.rrset.from_text(question.name, 0, "IN", "A", "127.0.0.9"))
            self.request[1].sendto(reply.to_wire(), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield NetworkPolicy(dns_servers=(f"127.0.0.1:{server.server_address[1]}",)), asked
        server.shutdown()


def look_up(policy, *rounds):
    async def run():
        resolver = DnsCache(policy)
        found = [
            await asyncio.gather(*map(resolver.addresses, hosts), return_exceptions=True) for hosts in rounds
        ]
        await resolver.close()
        return found

    return asyncio.run(run())


def test_many_requests_share_one_look_up(name_server):
    policy, asked = name_server
    assert look_up(policy, ["here.test"] * 50, ["here.test"]) == [[["127.0.0.9"]] * 50, [["127.0.0.9"]]]
    assert len(asked) == 1


def test_only_a_failing_server_is_worth_asking_again(name_server):
    [[gone, ailing]] = look_up(name_server[0], ["gone.test", "ailing.test"])
    assert isinstance(gone, LookupFailed)
    assert (gone.temporary, ailing.temporary) == (False, True)
