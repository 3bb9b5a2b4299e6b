"""Where `celery -A pixsieve` finds the app."""

import pixsieve.working_folder  # noqa: F401

# isort: split
from pixsieve.cli import errors_as_messages
from pixsieve.runners.cluster_worker import WorkerApp
from pixsieve.settings import load_settings

with errors_as_messages():
    app = WorkerApp(load_settings())
