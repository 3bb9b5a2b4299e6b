"""Real Unbound, dnsmasq and Squid, set up by the recipes of docs/filters.md. They can reach only loopback."""

import getpass
import grp
import http.client
import os
import re
import shlex
import socketserver
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import dns.message
import dns.query
import dns.rcode
import dns.rdatatype
import dns.rrset

from tests.support.programs import ROOT, free_port, listening, program, running, wait_until

ADDRESSES = {"A": "127.0.0.1", "AAAA": "::1"}
HELPER_COMMAND = re.compile(r"/usr/bin/env .* squid-helper")


class _AnswerEverything(socketserver.BaseRequestHandler):
    def handle(self):
        query = dns.message.from_wire(self.request[0])
        reply, [question] = dns.message.make_response(query, recursion_available=True), query.question
        if (kind := dns.rdatatype.to_text(question.rdtype)) in ADDRESSES:
            reply.answer.append(dns.rrset.from_text(question.name, 0, "IN", kind, ADDRESSES[kind]))
        self.request[1].sendto(reply.to_wire(), self.client_address)


class Resolver:
    def __init__(self, port, process=None):
        self.port, self.process, self.address = port, process, f"127.0.0.1:{port}"

    def blocks(self, name):
        """Over A and AAAA alike; anything between is an error."""
        [blocked] = {self._blocks(name, kind) for kind in ADDRESSES}
        return blocked

    def _blocks(self, name, kind):
        reply = dns.query.udp(dns.message.make_query(name, kind), "127.0.0.1", 30, self.port)
        found = [record.address for records in reply.answer for record in records]
        if found == [ADDRESSES[kind]]:
            return False
        assert reply.rcode() == dns.rcode.NXDOMAIN or found in (["0.0.0.0"], ["::"]), reply
        return True


class Proxy:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def blocks(self, target, method="GET"):
        """Whether Squid itself refused. Anything else must have come from the web behind it."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, target)
            reply = connection.getresponse()
        finally:
            connection.close()
        error = reply.getheader("X-Squid-Error", "").partition(" ")[0]
        assert (reply.status, error) in [(403, "ERR_ACCESS_DENIED"), (200, ""), (404, "")], target
        return reply.status == 403


class ContentFilter(Proxy):
    def blocks(self, target):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", target)
            reply = connection.getresponse()
            refused = b"e2guardian" in reply.read().lower()
        assert refused or reply.status == 404, (target, reply.status)
        return refused


class Redirector:
    def __init__(self, argv):
        self.argv = argv

    def blocks(self, target):
        request = f"{target} 127.0.0.1/- - GET\n"
        answer = subprocess.run(self.argv, input=request.encode(), capture_output=True, timeout=60).stdout
        assert answer.startswith((b"OK", b"ERR")), (target, answer)
        return answer.startswith(b"OK")


class Filters(ExitStack):
    """Each recipe's files go into one folder, which the servers' own users can read."""

    def __init__(self, pixsieve):
        super().__init__()
        self.pixsieve = pixsieve
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="pixsieve-filters-")))
        self.folder.chmod(0o777)
        server = self.enter_context(socketserver.UDPServer(("127.0.0.1", 0), _AnswerEverything))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(server.shutdown)
        self.upstream = Resolver(server.server_address[1])

    def follow(self, heading):
        """Run the recipe's commands, and return its configuration."""
        text = (ROOT / "docs" / "filters.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
        text = re.sub(r"/etc/[\w.]+/", f"{self.folder}/", text)
        blocks = dict(re.findall(r"```(\w+)\n(.*?)```", text, re.S))
        for command, *args in map(shlex.split, blocks.get("sh", "").splitlines()):
            if command == "pixsieve":
                self.pixsieve.run(*args)
            else:
                done = subprocess.run([program(command), *args], capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr
        return blocks.get("conf", "")

    def resolver(self, heading):
        start = self.unbound if heading.startswith("Unbound") else self.dnsmasq
        return start(self.follow(heading))

    def unbound(self, lines):
        port = free_port()
        settings = f"""
            server:
                interface: 127.0.0.1@{port}
                outgoing-interface: 127.0.0.1
                do-ip6: no
                do-not-query-localhost: no
                local-zone: "test." nodefault
                username: ""
                chroot: ""
                pidfile: ""
                directory: "{self.folder}"
                use-syslog: no
                log-queries: yes
            forward-zone:
                name: "."
                forward-addr: 127.0.0.1@{self.upstream.port}
        """
        return Resolver(port, self._start(port, "unbound", ["-d", "-c", "{}"], f"{settings}\n{lines}"))

    def dnsmasq(self, lines):
        port = free_port()
        settings = [f"port={port}", "listen-address=127.0.0.1", "bind-interfaces", "no-resolv", "no-hosts"]
        settings += [f"server=127.0.0.1#{self.upstream.port}", "pid-file", "log-facility=-", "log-queries"]
        process = self._start(port, "dnsmasq", ["-k", "--conf-file={}"], "\n".join([*settings, lines]))
        return Resolver(port, process)

    def squid(self, lines, web):
        """Whatever it lets through goes to `web`, so it looks no name up."""
        if HELPER_COMMAND.search(lines):
            lines = HELPER_COMMAND.sub(str(self.enter_context(self._helper())), lines)
        port = free_port()
        settings = f"""
            http_port 127.0.0.1:{port}
            visible_hostname proxy.test
            dns_nameservers 127.0.0.1
            cache_peer 127.0.0.1 parent {web.port} 0 originserver no-query no-digest no-netdb-exchange
            never_direct allow all
            cache deny all
            cache_mem 0
            pinger_enable off
            shutdown_lifetime 0 seconds
            pid_filename none
            max_filedescriptors 1024
            cache_log {self.folder}/squid-{port}.cache
            access_log stdio:{self.folder}/squid-{port}.access
        """
        # A name and an orderly end of its own, because of what it keeps in shared memory.
        args = ["-N", "-n", f"pixsieve{port}", "-f", "{}"]
        process = self._start(port, "squid", args, f"{settings}\n{lines}\nhttp_access allow all\n")
        self.callback(process.wait, 60)
        self.callback(process.terminate)
        return Proxy(port)

    def squidguard(self, lines):
        path = self.folder / "squidGuard.conf"
        path.write_text(f"logdir {self.folder}\n{lines}")
        return Redirector([program("squidGuard"), "-c", path])

    def e2guardian(self, lines, web):
        """Debian's own story, with only these lists. Whatever it lets through goes to `web`."""
        port, group = free_port(), self.folder / "e2guardianf1.conf"
        (story := self.folder / "preauth.story").write_text("function(pre-authcheck)\n")
        program("e2guardian")
        added = dict(re.findall(r"# in (\w+)\n(.*)", lines))

        def own_list(shipped):
            (path := self.folder / shipped[1]).write_text(f"#\n{added.get(shipped[1], '')}\n")
            return str(path)

        text = Path("/etc/e2guardian/e2guardianf1.conf").read_text()
        group.write_text(re.sub(r"/etc/e2guardian/lists/(\w+)", own_list, text))
        settings = {
            "filterip": "127.0.0.1",
            "filterports": port,
            "proxyip": "127.0.0.1",
            "proxyport": web.port,
            "daemonuser": getpass.getuser(),
            "daemongroup": grp.getgrgid(os.getgid()).gr_name,
            "loglocation": self.folder / "e2.access",
            "pidfilename": self.folder / "e2.pid",
            "preauthstoryboard": story,
            "httpworkers": 20,
            "usecustombannedimage": "off",
        }
        text = Path("/etc/e2guardian/e2guardian.conf").read_text()
        text = re.sub(rf"(?m)^({'|'.join(settings)}|transparenthttpsport) *=.*", "", text)
        text += "".join(f"\n{name} = '{value}'" for name, value in settings.items())
        self._start(port, "e2guardian", ["-N", "-c", "{}"], text + "\n", "e2guardian.conf")
        return ContentFilter(port)

    def log_of(self, server):
        return next(path for end in ("access", "log") for path in self.folder.glob(f"*-{server.port}.{end}"))

    @contextmanager
    def _helper(self):
        """Squid's user may be unable to read this checkout, so it reaches the real helper through pipes."""
        asks, answers, relay = (self.folder / name for name in ("asks", "answers", "relay"))
        for pipe in (asks, answers):
            os.mkfifo(pipe)
            pipe.chmod(0o666)
        relay.write_text(f"#!/bin/sh\ncat {answers} &\nexec cat >{asks}\n")
        relay.chmod(0o755)
        with (
            asks.open("r+b", 0) as stdin,
            answers.open("r+b", 0) as stdout,
            self.pixsieve.start("squid-helper", stdin=stdin, stdout=stdout),
        ):
            yield relay

    def _start(self, port, name, args, configuration, file=None):
        path, log = self.folder / (file or f"{name}-{port}.conf"), self.folder / f"{name}-{port}.log"
        path.write_text(configuration)
        with log.open("w") as output:
            argv = [program(name), *(arg.format(path) for arg in args)]
            process = self.enter_context(running(argv, stdout=output, stderr=output, cwd=self.folder))
        wait_until(lambda: listening(port) or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process
