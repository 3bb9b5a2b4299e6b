"""Tiny ONNX classifiers, and a hub on loopback that serves them."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PREPROCESSOR = {"size": 32, "do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def colour_model(
    folder, labels=("Red", "green, lime", "NSFW"), gain=4.0, last="Identity", shape=("n", 3, 32, 32), **config
):
    """Its three logits are `gain` times the mean of red, green and blue, each from -1 to 1."""
    folder.mkdir(parents=True, exist_ok=True)
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["mean"], axes=[2, 3] if shape[1] == 3 else [1, 2], keepdims=0),
        helper.make_node("MatMul", ["mean", "gain"], ["logits"]),
        helper.make_node(last, ["logits"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "colours",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [shape[0], 3])],
        [numpy_helper.from_array(np.diag([gain] * 3).astype(np.float32), "gain")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), folder / "model.onnx")
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels)), **config}))
    (folder / "preprocessor_config.json").write_text(json.dumps(PREPROCESSOR))
    return folder


class Hub(ThreadingHTTPServer):
    """One repository, example/colours. `commits` maps hashes to folders, and `main` is the last of them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HubRequest)
        self.commits = {}
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"


class _HubRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        commits = self.server.commits
        match urlsplit(self.path).path.split("/")[1:]:
            case ["api", "models", "example", "colours", *revision]:
                commit = revision[-1] if revision else list(commits)[-1]
                files = [path for path in commits[commit].rglob("*") if path.is_file()]
                siblings = [{"rfilename": str(path.relative_to(commits[commit]))} for path in files]
                info = {"id": "example/colours", "sha": commit, "siblings": siblings}
                self._reply(200, json.dumps(info).encode())
            case ["example", "colours", "resolve", commit, *file]:
                body = commits[commit].joinpath(*file).read_bytes()
                self._reply(200, body, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()})
            case _:
                self._reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})

    do_HEAD = do_GET

    def _reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def running_hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
