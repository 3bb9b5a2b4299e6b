import time

import pytest

from worker.fetch.web.failures import retry_after


@pytest.fixture
def far_from_greenwich(monkeypatch):
    monkeypatch.setenv("TZ", "EST5")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    "layout",
    ["%a %b %e %H:%M:%S %Y", "%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a, %d %b %Y %T -0000"],
)
def test_a_date_in_retry_after_is_in_utc(far_from_greenwich, layout):
    assert 100 < retry_after(time.strftime(layout, time.gmtime(time.time() + 200))) <= 200
