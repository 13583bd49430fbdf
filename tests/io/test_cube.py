"""`.cube` files. tests/browser/test_inputs.py compares one with three.js's reading of it."""

import itertools

import numpy as np
import pytest

import glab
from glab.errors import FileError

# Red changes fastest. This table gives (green, blue, half of red).
ROWS = "".join(f"{g} {b} {r / 2}\n" for b, g, r in itertools.product((0, 0.5, 1), repeat=3))
CLEAN = f"LUT_3D_SIZE 3\n{ROWS}"
HEADING = '\ufeff# by hand\nTITLE "Été #2"\n\nDOMAIN_MIN 0.0 0.0 0.0\nDOMAIN_MAX 1 1 1\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        (HEADING + CLEAN).replace("\n", "\r\n"),
        CLEAN.replace(" ", "\t").replace("\n", " \r"),
        f"LUT_3D_INPUT_RANGE 0.0 1.0\n{CLEAN.replace('0.5', '5e-1')}# the end",
    ],
)
def test_a_table_is_indexed_by_red_green_and_blue(text):
    colours = np.random.default_rng(0).random((9, 3), np.float32)
    found = glab.shading.look_up(glab.load_cube(text.encode()), colours).numpy()
    np.testing.assert_allclose(found, colours[:, [1, 2, 0]] * [1, 1, 0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[:-20], "27 rows of three numbers, and it has 25"),
        ("LUT_3D_SIZE 99999999\n0 0 0", "and it has 1"),
        (ROWS, "no .cube file"),
        (f"LUT_1D_SIZE 2\n{CLEAN}", "shaper"),
        (f"DOMAIN_MAX 4 4 4\n{CLEAN}", "any_domain=True"),
        (CLEAN.replace("0.25", "0,25"), "damaged"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    (tmp_path / "look.cube").write_text(text)
    with pytest.raises(FileError, match=rf"look\.cube: .*{message}"):
        glab.load_cube(tmp_path / "look.cube")


def test_another_domain_is_read_when_asked():
    assert glab.load_cube(f"DOMAIN_MAX 4 4 4\n{CLEAN}".encode(), any_domain=True).ndim == 4
