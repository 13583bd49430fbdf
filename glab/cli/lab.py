"""`python -m glab lab`: hand the user their own copy of the notebooks, and open it."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from glab.errors import GlabValueError

# What each file held when it was copied, which tells an edited file from an outdated one.
MANIFEST = ".glab-copied.json"
ANNOUNCEMENTS = "@jupyterlab/apputils-extension:announcements"


def lab(directory: Path, options: list[str]) -> int:
    """Serve `directory` with JupyterLab until the user quits it."""
    source = shipped_notebooks()
    for name in copy_notebooks(source, directory):
        print(f"Keeping your edited {directory / name}. Delete it to get a fresh copy.", flush=True)
    first = min(source.glob("*.ipynb")).name
    defaults = [
        f"--ServerApp.root_dir={directory.resolve()}",
        f"--LabApp.default_url=/lab/workspaces/glab/tree/{first}",  # the user's tabs stay theirs
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options:
        defaults.append("--allow-root")  # containers often have no other user

    from jupyterlab.labapp import LabApp  # slow, and `doctor` has no use for it

    server = LabApp.initialize_server([*defaults, *options])  # type: ignore[no-untyped-call]
    server.web_app.settings["page_config_hook"] = _without_prompts
    server.start()
    return 0


def _without_prompts(_: object, page: dict[str, Any]) -> dict[str, Any]:
    """No offer of news, updates or a rebuild. It holds for this server, and changes no setting."""
    disabled = [*page.get("disabledExtensions", ()), ANNOUNCEMENTS]
    return page | {"disabledExtensions": disabled, "buildCheck": False}


def shipped_notebooks() -> Path:
    """The notebooks sit inside an installed package, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "notebooks"
    return installed if installed.is_dir() else package.parent / "notebooks"


def copy_notebooks(source: Path, directory: Path) -> list[str]:
    """Add or refresh the files of `source`. Return the edited ones, which are left alone."""
    if directory.exists() and not directory.is_dir():
        raise GlabValueError(f"{directory} is a file; name a directory to keep the notebooks in")
    if directory.resolve().is_relative_to(source.resolve()):
        if directory.resolve() == source.resolve():
            return []
        raise GlabValueError(f"{directory} is inside {source}; name a directory outside it")
    directory.mkdir(parents=True, exist_ok=True)
    copied = _read_manifest(directory / MANIFEST)
    edited = []
    for file in sorted(source.rglob("*")):
        relative = file.relative_to(source)
        if file.is_dir() or any(part.startswith(".") for part in relative.parts):
            continue
        name, target, fresh = relative.as_posix(), directory / relative, _digest(file)
        if target.exists() and _digest(target) not in (fresh, copied.get(name)):
            edited.append(name)
            continue
        if not target.exists() or _digest(target) != fresh:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes())
        copied[name] = fresh
    (directory / MANIFEST).write_text(json.dumps({"version": 1, "files": copied}, indent=1))
    return edited


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _read_manifest(file: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError):
        match json.loads(file.read_text()):
            case {"version": 1, "files": dict(digests)}:
                return digests
    return {}  # then every file that differs counts as edited, which is the safe side
