"""Row keys that any process can work out without asking the database."""

from hashlib import blake2b


def key_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def lane_key(job_id: int, origin: str) -> int:
    return key_of(f"{job_id} {origin}")


def crawl_key(job_id: int, source: str) -> int:
    return key_of(f"{job_id} crawl {source}")
