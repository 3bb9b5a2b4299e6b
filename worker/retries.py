"""How long a failed item waits for its next attempt."""

FIRST_WAIT_SECONDS = 1.0
GROWTH = 4
MAX_WAIT_SECONDS = 120.0


def back_off_seconds(attempts_before: int) -> float:
    return float(min(FIRST_WAIT_SECONDS * GROWTH ** min(attempts_before, 8), MAX_WAIT_SECONDS))
