"""Importing this takes the working folder off the import path, where `python -m` and `celery -A` put it.

A user's own worker.py, reports/ or redis.py there would take the place of the real one. Only modules that
Python has already loaded may be used here.
"""

import os
import sys

_here = os.path.realpath(os.curdir)
if _here != os.path.realpath(f"{__file__}/../.."):  # a checkout is run from its own folder
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != _here]
