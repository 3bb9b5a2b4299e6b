import json
import subprocess
import sys

import pytest

SCRIPT = """
import logging, sys
from pixsieve.logs import start_logging

start_logging(sys.argv[1], "debug")
log, secret = logging.getLogger("worker.test"), "sec" + "ret"
log.debug("redis://:%s@redis.test/0 is\\n\\x1b[31m down", secret, extra={"url": f"http://a.test/?key={secret}"})
logging.getLogger("botocore").debug("signing with %s", secret)
try:
    raise ValueError(f"postgresql://user:{secret}@db.test/store") from KeyError(secret)
except ValueError:
    log.exception("it broke", extra={"batch": 7})
"""


@pytest.mark.parametrize("format", ["auto", "text"])
def test_an_event_is_one_line_without_passwords_queries_or_escapes(format):
    log = subprocess.run([sys.executable, "-c", SCRIPT, format], capture_output=True, text=True).stderr
    first, second = log.splitlines()
    assert "secret" not in log
    assert "\x1b" not in log
    assert "redis.test" in first
    assert "db.test" in second
    if format == "auto":
        assert json.loads(second).items() >= {"level": "error", "message": "it broke", "batch": 7}.items()
