"""Generated requests. The server here runs no job, so no generated address is ever fetched."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import serving
from tests.support.verdicts import set_verdicts, sites

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "10")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.timeout(900)
def test_schemathesis_finds_no_server_error_and_no_reply_out_of_shape(database_url, cache_dir, tmp_path):
    with serving(database_url, cache_dir=cache_dir) as server:
        set_verdicts(server.store, "adult", sites(3))
        server.api().post("/jobs", json={"inputs": ["site.test"]}).raise_for_status()
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {server.token('admin')}", "--checks", CHECKS]
        command += ["--phases", "coverage,fuzzing", "--max-examples", EXAMPLES, "--seed", "1"]
        command += ["--suppress-health-check", "all", "--request-timeout", "120", "--no-color"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"}
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_operation_but_health_names_its_scope(lite):
    paths = lite.client().get("/openapi.json").json()["paths"]
    without = [path for path, methods in paths.items() for one in methods.values() if not one.get("security")]
    assert without == ["/health"]
    assert paths["/api/v1/policy"]["patch"]["security"] == [{"token": ["admin"]}]
