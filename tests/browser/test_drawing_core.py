"""The TypeScript's arithmetic against Python's, and the harness's own checks."""

import itertools
from dataclasses import asdict

import numpy as np
import pytest

import glab
from glab.views.grid import tensor_grid, texture_grid
from glab.views.readback import Sheet
from glab.views.sheets import for_browser
from tests.browser.chromium import Watch, load_module

OPS = ["+", "-", "*", "//", "%", "min", "max", "<", "==", "&", "|", "^"]
SHAPES = [(), (23,), (5, 7), (9, 10, 3), (3, 1, 5, 3, 7), (2, 1, 2, 3, 1, 2, 2, 3)]


def source(expr):
    if not isinstance(expr, list):
        return str(expr)
    op, a, b = expr[0], source(expr[1]), source(expr[2])
    return f"{op}({a}, {b})" if op.isalpha() else f"({a} {op} {b})"


def test_expressions_mean_and_print_what_they_do_in_python(page):
    env = {"a": -7, "b": 3, "c": 5}
    cases = []
    for outer, inner in itertools.product(OPS, OPS):
        cases.append([outer, [inner, "a", "b"], "c"])
        if eval(source([inner, "c", "b"]), {}, env):
            cases.append([outer, "a", [inner, "c", "b"]])
    load_module(page, "expr.ts", "expr")
    results = page.evaluate(
        """([cases, env]) => cases.map((e) => [
          expr.evaluate(e, env),
          expr.compile(e, Object.keys(env))(Float64Array.from(Object.values(env))),
          expr.format(e),
        ])""",
        [cases, env],
    )
    for case, (evaluated, compiled, text) in zip(cases, results, strict=True):
        assert evaluated == compiled == eval(text, {}, env) == eval(source(case), {}, env), case


@pytest.mark.parametrize("layout", ["unpacked", "packed", "dense", "dhwc4"])
def test_the_browser_maps_every_slot_as_the_packer_does(page, layout):
    load_module(page, "core/placement.ts", "core")
    for shape in SHAPES:
        placement = glab.place(shape, layout)
        size = int(np.prod(shape))
        expected = placement.pack(np.arange(1, size + 1).reshape(shape)).ravel() - 1
        elements, slots = page.evaluate(
            """([data, slots]) => {
              const placement = new core.Placement(data);
              const all = (length, f) => Array.from({ length }, (_, i) => f(i));
              return [all(slots, placement.elementAt), all(placement.size, placement.slotOf)];
            }""",
            [placement.describe(), expected.size],
        )
        assert elements == expected.tolist()
        assert expected[slots].tolist() == list(range(size))


def test_each_cell_is_drawn_where_the_twin_has_it_and_is_picked_there(page):
    load_module(page, "core/grid.ts", "grids")
    load_module(page, "core/viewport.ts", "views")
    for shape in SHAPES:
        for grid in (tensor_grid(shape), texture_grid(glab.place(shape, "dhwc4").texel_shape)):
            size = int(np.prod([level.count for level in grid.levels]))
            found = page.evaluate(
                """([data, length]) => {
                  const view = new views.Viewport(new grids.Grid(data));
                  view.resize([600, 600]);
                  return Array.from({ length }, (_, offset) => {
                    const { x, y, width, height } = view.rect(offset);
                    return [x / width, y / height, view.pick([x + width / 2, y + height / 2])];
                  });
                }""",
                [asdict(grid), size],
            )
            expected = [(*grid.position(offset), offset) for offset in range(size)]
            np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("cells", [1 << 16, 300])
def test_in_any_arrangement_a_known_value_is_the_cells_own(page, cells):
    for module in ("arrangement", "grid", "values", "viewport"):
        load_module(page, f"core/{module}.ts", module)
    grids = [tensor_grid(shape) for shape in [*SHAPES, (1234,), (37, 5, 6), (1, 999)]]
    for grid in (*grids, texture_grid((7, 9, 11, 4)), texture_grid((5, 20, 3, 3))):
        size = int(np.prod([level.count for level in grid.levels]))
        sheet = Sheet.of(np.arange(size, dtype=np.int32), grid)
        data = for_browser({"sheet": sheet}, cells)[0]["sheet"]
        data["overview"]["values"] = list(data["overview"]["values"])
        for room in ([4000, 500], [500, 4000], [2000, 2000]):
            found = page.evaluate(
                """([data, room]) => {
                  data.overview.values = new DataView(Uint8Array.from(data.overview.values).buffer);
                  const cells = values.loadCells(data, 0);
                  const shown = new grid.Grid(arrangement.arrange(cells.grid, room, 0, 0).data);
                  const [cols, rows] = [0, 1].map((axis) =>
                    Array.from({ length: shown.tracks[axis] }, (_, n) => shown.numbered(axis, n)));
                  const got = cells.values.sample({ grid: shown, cols, rows, reach: [0, 0] });
                  const all = rows.flatMap((row) => cols.map((col) => [col, row]));
                  return all.flatMap(([col, row], i) => shown.holds(col, row) ?
                    [[col.offset + row.offset, got.known[i] ? got.values[i] : -1]] : []);
                }""",
                [data, room],
            )
            offsets, known = np.array(found).T
            assert sorted(offsets) == list(range(size))
            assert (known[known >= 0] == offsets[known >= 0]).all()
            cols, rows = grid.sample(cells)
            assert (known >= 0).sum() == grid.holds(cols, rows).sum()


def test_a_leap_stops_at_the_edge(page):
    load_module(page, "core/grid.ts", "grids")
    leaps = [(0, 10), (0, 1000), (0, -1000), (1, 10), (1, -1), (1, 1000)]
    found = page.evaluate(
        "([data, all]) => all.map((leap) => new grids.Grid(data).walk(105, ...leap).next().value)",
        [asdict(tensor_grid((30, 50))), leaps],
    )
    assert found == [115, 149, 100, 605, 55, 1455]


def test_each_driver_can_render_to_float_textures(gl_page):
    extensions = "new OffscreenCanvas(1, 1).getContext('webgl2').getSupportedExtensions()"
    assert "EXT_color_buffer_float" in gl_page.evaluate(extensions)


def test_the_harness_notices_a_console_error(browsers):
    with browsers("swiftshader").new_page() as page:
        watch = Watch(page)
        with page.expect_console_message():
            page.evaluate("console.error('on purpose')")
        with pytest.raises(AssertionError, match="on purpose"):
            watch.check()


def test_numbers_are_not_rounded_into_other_numbers(page):
    load_module(page, "core/numbers.ts", "numbers")
    for call, text in {
        "fullText(65504, 'float16')": "65504",
        "fullText(2 ** 40, 'float64')": "1099511627776",
        "fullText(1 + 1e-12, 'float64')": "1.000000000001",
        "shortText(2 ** 31 - 1, 'int32', 9)": "",
        "shortText(2 ** 31 - 1, 'int32', 10)": "2147483647",
        "shortText(123456, 'int32', 5)": "",
        "rangeTexts(0.12345, 7, 'float32')": ["0.123", "7"],
        "rangeTexts(0.0011, 0.0014, 'float32')": ["0.0011", "0.0014"],
        "rangeTexts(1000.25, 1000.375, 'float32')": ["1000.25", "1000.375"],
    }.items():
        assert page.evaluate(f"numbers.{call}") == text, call
