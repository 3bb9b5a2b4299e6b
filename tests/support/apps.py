"""A React app, bundled at test time by Debian's esbuild from Debian's React, and served on the test web."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import program
from tests.support.web import Reply

MODULES = Path("/usr/share/nodejs")
_TYPES = {".js": "text/javascript", ".css": "text/css"}


def build_app(folder):
    """Its files, by name."""
    if not (MODULES / "react-dom").exists():
        pytest.skip("node-react-dom is not installed")
    source = Path(__file__).with_name("react_app") / "main.jsx"
    options = [
        "--bundle",
        "--splitting",
        "--minify",
        "--format=esm",
        f"--outdir={folder}",
        "--log-level=error",
    ]
    subprocess.run(
        [program("esbuild"), source, *options], env=os.environ | {"NODE_PATH": str(MODULES)}, check=True
    )
    return {file.name: file.read_text() for file in folder.iterdir()}


def serve_app(web, host, files, blobs, *, api_host=None, gated=False, extra="", per_album=4):
    """Every path gives the same empty shell. Return the front page's URL."""
    api_host = api_host or host
    for name, text in files.items():
        web.add(host, f"/assets/{name}", Reply(text, headers={"Content-Type": _TYPES[Path(name).suffix]}))
    photos = web.photos(host, blobs)
    albums = {f"n{start}": photos[start : start + per_album] for start in range(0, len(photos), per_album)}
    for path, data in {
        "/albums": list(albums),
        **{f"/album/{name}": urls for name, urls in albums.items()},
    }.items():
        web.add(
            api_host,
            f"/api/{host}{path}",
            Reply(json.dumps(data), headers={"Access-Control-Allow-Origin": "*"}),
        )
    shell = f"""<!doctype html><title>Albums</title><link rel=stylesheet href=/assets/main.css>
    <script type=module src=/assets/main.js></script>
    <div id=root data-api={web.url(api_host, f"/api/{host}")} {"data-gated=yes" * gated}></div>{extra}"""
    web.add(host, "*", Reply(shell, headers={"Content-Type": "text/html"}))
    return web.url(host)
