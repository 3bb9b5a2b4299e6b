"""The front doors and the wiring: CLI, API, dashboard, settings, the Celery app and the runners."""

import os

# Each process has one core's work. A pool of threads per library would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
