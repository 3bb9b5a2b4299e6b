"""How many CPUs this process may really use."""

import os
from contextlib import suppress
from math import ceil
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_cpus(cgroup_root: Path = CGROUP_ROOT, membership: Path = Path("/proc/self/cgroup")) -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = []
    with suppress(OSError):
        own = Path(membership.read_text().strip().rpartition(":/")[2])
        for group in (own, *own.parents):
            quotas.append(_quota(cgroup_root / group / "cpu.max"))
    quotas.append(_quota(cgroup_root / "cpu/cpu.cfs_quota_us", cgroup_root / "cpu/cpu.cfs_period_us"))
    return min([cpus, *filter(None, quotas)])


def _quota(*files: Path) -> int | None:
    """The files hold a quota and a period; the quota is `max` or -1 for no limit."""
    with suppress(OSError, ValueError):
        quota, period = map(int, " ".join(file.read_text() for file in files).split())
        return ceil(quota / period) if quota > 0 else None
    return None
