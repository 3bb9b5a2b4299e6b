import os
import subprocess
import sys


def test_another_process_at_another_time_collects_the_same_ids(request):
    """Otherwise the workers of `make test` disagree, and nothing runs."""
    ids = {item.nodeid for item in request.session.items}
    files = sorted({nodeid.partition("::")[0] for nodeid in ids})
    command = [sys.executable, "-m", "pytest", "--collect-only", "--verbosity=-1", "-p", "no:cacheprovider"]
    environment = {**os.environ, "PYTHONHASHSEED": "random"}
    listed = subprocess.check_output(
        [*command, *files], cwd=request.config.rootpath, env=environment, text=True
    )
    assert ids <= set(listed.splitlines())
