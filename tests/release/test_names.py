"""Every name that a release's manual described is still there, and takes the same calls."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import glab
from tests.release.surface import MODULES, describe, lookup

RELEASES = sorted((Path(__file__).parents[1] / "data").glob("surface-*.json"))
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
NAMED = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
# The record errs towards too much: it takes a member whose name is any word of the manual.
NEVER_PROMISED = "|".join([
    r": out is gone",  # the manual says that nothing takes `out=`
    r"\.(copy|nonzero): nothing takes the place",  # these only passed their arguments on
    r"(<pass>\.turns|<trace>\.turn|Trace\.turn) is gone",  # it shows only a trace's `turns`
])  # fmt: skip


def breaks(old, new):
    """The ways in which a call that suited the `old` parameters could fail on the `new`."""
    kinds = {kind for _, kind, _ in new}
    matched = []
    for position, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR"):
            if kind not in kinds and len(new) <= sum(p[1] in POSITIONAL for p in old):
                yield f"nothing takes the place of *{name}"
            continue
        named = kind in NAMED and not name.startswith("_") and name != "self"
        by_place = new[position : position + 1] if kind in POSITIONAL else None
        by_name = [p for p in new if p[0] == name and p[1] in NAMED] if named else None
        if by_name == [] or (by_place is not None and not by_place[:1]):
            yield f"{name} is gone"
        elif by_place and (by_place[0][1] not in POSITIONAL or by_name not in (None, by_place)):
            yield f"{name} has moved"
        else:
            matched += by_place or by_name
            if default is not None and matched[-1][2] != default:
                yield f"{name} has another default"
    variadic = any(kind.startswith("VAR") for _, kind, _ in old)  # it hid what was required
    for name, kind, default in [] if variadic else new:
        if [name, kind, default] not in matched and default is None and not kind.startswith("VAR"):
            yield f"{name} is new and required"


def test_the_comparison_notices_each_kind_of_break():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]
    assert list(breaks([a, b], [a, b, ["c", "KEYWORD_ONLY", "0"]])) == []
    assert list(breaks([a, b], [a])) == ["b is gone"]
    assert "a has moved" in breaks([a, b], [b, a])
    assert list(breaks([a, b], [a, [*b[:2], "2"]])) == ["b has another default"]
    assert list(breaks([b], [b, a])) == ["a is new and required"]


def faults(surface):
    for path, old in surface.items():
        try:
            new = describe(lookup(path))
        except AttributeError:
            yield f"{path} is gone"
            continue
        if old.get("parameters"):
            yield from (f"{path}: {f}" for f in breaks(old["parameters"], new["parameters"]))
        if not set(old.get("bases", ())) <= set(new.get("bases", ())):
            yield f"{path} has lost a base class"
        if "trait" in old and new.get("trait", -1) < old["trait"]:
            yield f"{path} is no longer such a trait"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_released_names_and_arguments_still_hold(release):
    found = faults(json.loads(release.read_text()))
    assert [fault for fault in found if not re.search(NEVER_PROMISED, fault)] == []


def test_a_lost_name_and_a_changed_argument_are_noticed(monkeypatch):
    surface = json.loads(RELEASES[-1].read_text())
    before = set(faults(surface))  # this loads a model, which needs `relu`
    monkeypatch.delattr(glab.nn, "relu")
    monkeypatch.setattr(glab, "place", lambda shape: None)
    found = set(faults(surface)) - before
    assert {"glab.nn.relu is gone", "glab.place: layout is gone"} <= found


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_a_star_import_brings_what_it_did(release):
    lazy = {"capture", "export_threejs", "from_image", "identify", "show"}
    pythons = {"array", "copy", "divmod", "select", "trace"}  # it leaves these to Python
    paths = [path.split(".") for path in json.loads(release.read_text())]
    names = {name for owner, name, *rest in paths if owner == "glab" and not rest}
    eager = {name for name in names - lazy - pythons if not name.startswith(("load", "save"))}
    assert eager | {"nn", "image"} <= set(glab.__all__)


@pytest.mark.parametrize("name", MODULES)
def test_each_public_module_is_an_attribute_and_can_be_imported(name):
    script = f"import glab; a = glab.{name}; import glab.{name} as b; assert a is b"
    subprocess.run([sys.executable, "-c", script], check=True)
