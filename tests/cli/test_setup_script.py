"""How the scripts get Mesa, on a mock machine whose apt-get only takes notes."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MESA = "libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri"


@pytest.fixture
def ensure_gl(tmp_path):
    """Run `ensure_gl`; return the process and apt-get's calls. GL works once it is installed."""
    log = tmp_path / "apt.log"
    log.touch()

    def run(user_id, sudo):
        programs = {
            "apt-get": f'echo "$@" >> {log}',
            "glab-python": f"grep -q install {log}",
            "id": f"echo {user_id}",
            "sudo": sudo,
            "uname": "echo Linux",
        }
        for name, body in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        for name in ("bash", "cat", "env", "grep", "true"):
            (tmp_path / name).symlink_to(shutil.which(name))
        script = "set -euo pipefail; . scripts/setup.sh; python=glab-python; ensure_gl"
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=ROOT,
            env={"PATH": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        return done, log.read_text()

    return run


@pytest.mark.parametrize(("user_id", "sudo"), [(0, "exit 1"), (1000, 'shift; exec "$@"')])
def test_mesa_is_installed_where_that_takes_no_password(ensure_gl, user_id, sudo):
    done, calls = ensure_gl(user_id, sudo)
    assert done.returncode == 0, done.stderr
    assert calls.endswith(f"{MESA}\n")


def test_otherwise_the_line_to_run_is_printed(ensure_gl):
    done, calls = ensure_gl(1000, "exit 1")
    assert (done.returncode, calls) == (1, "")
    assert f"sudo apt-get install {MESA}" in done.stderr
