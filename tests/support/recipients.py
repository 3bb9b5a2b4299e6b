"""A webhook's receiver and a mail server, on loopback."""

import email.policy
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + "c2VjcmV0IG9mIGEgdGVzdA" * 2


@contextmanager
def _serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def webhook_receiver():
    """It takes only what the specification's own library verifies. Set `status` to refuse everything."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            message, status = Webhook(SECRET).verify(body, dict(self.headers)), server.status
            server.tries.append(message)
            if status == 200:
                server.changes += message["changes"]
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.tries, server.changes = 200, [], []
    server.url = f"http://127.0.0.1:{server.server_address[1]}/hooks/private-path"
    server.env = {"PIXSIEVE_WEBHOOKS": server.url, "PIXSIEVE_WEBHOOK_SECRET": SECRET}
    with _serving(server):
        yield server


@contextmanager
def mail_server():
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 mail.test\r\n")
            while (line := self.rfile.readline()) and not line.upper().startswith(b"QUIT"):
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    data = b"".join(iter(self.rfile.readline, b".\r\n"))
                    server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
                self.wfile.write(b"250 ok\r\n")
            self.wfile.write(b"221 bye\r\n")

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.mails = []
    port = server.server_address[1]
    server.url = (
        f"mailto://school.test:{port}?smtp=127.0.0.1&from=filter@school.test&to=a@school.test,b@school.test"
    )
    with _serving(server):
        yield server
