"""Builds the wheel as a user's pip would, and installs it away from the checkout."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Installed:
    wheel: Path
    site: Path

    @property
    def environment(self):
        """Variables under which Python finds this glab first, and its dependencies as usual."""
        return {**os.environ, "PYTHONPATH": str(self.site)}


def install_wheel(folder):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", "-w", folder, ROOT], check=True
    )
    (wheel,) = folder.glob("*.whl")
    site = folder / "site"
    subprocess.run([*pip, "install", *offline, "--no-compile", "--target", site, wheel], check=True)
    return Installed(wheel, site)
