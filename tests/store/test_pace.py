from hypothesis import given
from hypothesis import strategies as st

from store.queue.pace import MARK_SECONDS, WINDOW_SECONDS, Pace, pace_of, with_mark


def paces(endings):
    """For each (time, items done)."""
    marks = []
    for time, done in endings:
        marks = with_mark(marks, time, done)
        assert len(marks) <= WINDOW_SECONDS / MARK_SECONDS + 2
        yield time, done, pace_of(marks, time, done)


@given(warm_up=st.integers(0, 20), rate=st.integers(20, 500), early=st.integers(1, 5))
def test_a_slow_start_gives_no_wild_forecast(warm_up, rate, early):
    endings = [(0, early), *((warm_up + step / 4, early + rate * step // 4) for step in range(1, 200))]
    steady = [pace.rate for *_, pace in paces(endings) if pace.is_steady]
    assert steady and all(rate / 2 < one < rate * 1.1 for one in steady)


def test_a_job_that_has_stalled_has_no_pace():
    marks = [(0, 10), (5, 60), (10, 110)]
    assert pace_of(marks, 10, 110) == Pace(10, is_steady=True)
    assert pace_of(marks, 11 + WINDOW_SECONDS, 110) == Pace()
