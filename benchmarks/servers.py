"""Loopback web servers for the benchmarks."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

WEB_OPTIONS = ("--allow-network", "127.0.0.0/8", "--resolve", "*.test=127.0.0.1")

_NGINX = """
daemon off; master_process off; pid {state}/pid; error_log stderr; worker_rlimit_nofile 16384;
events {{ worker_connections 8192; }}
http {{
    access_log {log}; sendfile on; keepalive_requests 100000;
    types {{ text/html html; image/jpeg jpg jpeg; image/png png; }}
    client_body_temp_path {state}; proxy_temp_path {state}; fastcgi_temp_path {state};
    uwsgi_temp_path {state}; scgi_temp_path {state};
    server {{ listen 127.0.0.1:{port} backlog=4096; root {root}; }}
}}
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def nginx(root: Path | str, log: Path | None = None) -> Iterator[int]:
    """Serve a folder to any host name, and give the port. The folder's name may use nginx's `$host`."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if program is None:
        raise SystemExit("The benchmarks need nginx.")
    with tempfile.TemporaryDirectory() as state:
        port, config = free_port(), Path(state, "nginx.conf")
        config.write_text(_NGINX.format(state=state, port=port, root=root, log=log or "off"))
        with listening([program, "-e", "stderr", "-c", str(config)], port):
            yield port


@contextmanager
def listening(argv: Sequence[str], port: int) -> Iterator[None]:
    """Run a server for the length of the block, from when it takes connections."""
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            else:
                raise SystemExit(f"{argv[0]} did not start.")
            yield
        finally:
            process.kill()
