import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import classifiers  # noqa: F401  (switches telemetry off before any test imports a library)

pytest_plugins = [
    f"tests.support.{name}"
    for name in ("web", "broker", "cli", "clock", "cluster", "minio", "photos", "postgres", "server")
]

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Started in the background, a shell's child ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

MAX_ID_LENGTH = 100
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """Only for tests of accuracy and of the public standard cases."""
    if not DATA.is_dir():
        pytest.skip("the public test data is not in ../shared/data; see docs/testing.md")
    return DATA


def pytest_make_parametrize_id(val, argname):
    """Every process must collect the same ids, so file contents and other made-up values stay out of them."""
    if isinstance(val, bytes | float) or (isinstance(val, str) and len(val) > MAX_ID_LENGTH):
        return argname
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there hides a test that did not run."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[2]}"
    return report
