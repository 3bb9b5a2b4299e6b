"""The demo, from each kind of installation, outside the checkout."""

import os
import subprocess
import sys

import pytest

from tests.support.programs import ROOT, program


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder / "dist", ROOT)
    [built] = (folder / "dist").iterdir()
    return built


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    program("git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_pixsieve_runs_the_demo(tmp_path, cache_dir, source):
    home, venv = tmp_path / "home", tmp_path / "venv"
    home.mkdir()
    (home / "worker.py").write_text("raise SystemExit('the user has a worker.py too')")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(sys.executable, "-m", "venv", venv)
    run(
        venv / "bin" / "pip",
        "install",
        "--no-compile",
        "-c",
        ROOT / "constraints.txt",
        source(tmp_path),
        env=env,
    )
    env |= {"PIXSIEVE_CACHE_DIR": str(cache_dir), "XDG_DATA_HOME": str(home)}
    report, _, blocklist = run(venv / "bin" / "pixsieve", "demo", cwd=home, env=env).partition(
        "export domains\n"
    )
    verdicts = dict(line.split()[:2] for line in report.partition("report sources\n")[2].splitlines()[1:5])
    assert verdicts == {
        "cards.test": "adult",
        "forum.test": "mixed",
        "school.test": "clean",
        "tiny.test": "unknown",
    }
    assert next(line for line in blocklist.splitlines() if not line.startswith("#")) == "cards.test"
    assert [path.name for path in home.iterdir()] == ["worker.py"]
