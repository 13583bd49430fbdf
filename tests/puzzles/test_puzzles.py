"""Each puzzle accepts its solution, and rejects and draws a near miss."""

import base64
import dataclasses
import io
import re

import numpy as np
import PIL.Image
import pytest

import glab
from glab import puzzles
from glab.puzzles.verdict import WRONG
from glab.views.colours import rgb

each_puzzle = pytest.mark.parametrize("puzzle", puzzles.ALL, ids=lambda puzzle: puzzle.name)

# One slip in the solution's text, and what the learner is then told.
NEAR_MISSES = [
    ("find_the_texel", "texel % 2, texel // 2", "texel % 2, texel // 4", "holds t[1, 3], not"),
    ("name_the_element", "(1, 1, 3)", "(1, 1, 2)", "is in texel (x=1, y=2).B"),
    ("waste_half", "(1, 18)", "(2, 3, 3)", "% padding"),
    ("pick_the_channels", '"AR"', '"RA"', "at [0, 0]: 0 in place of 3"),
    ("pick_the_channels", "(3, 4)", "(2, 6)", "shape is (2, 6), and should be (3, 4)"),
    ("write_dense", "shape[1]", "6", "For shape (3, 5), 10 of 15 elements"),
    ("write_packed", "(shape[1] + 1)", "shape[1]", "answer(2, 0, (3, 5), 3) gave (2, 0, 0)"),
    ("write_packed", "(shape[1] + 1) // 2", "width", "For shape (3, 9)"),
    ("write_the_inverse", " and col < shape[1]", "", "gave (0, 5), and should give None"),
    ("write_dhwc4", "(channels + 3)", "channels", "For shape (2, 2, 2, 7), 28 of 56"),
    ("serve_the_columns", "i=4", "i=2", "spread over 4 texels"),
    ("leave_no_padding", "i=2, j=2", "i=1, j=4", "36 of its 144 lanes are padding"),
    ("leave_no_padding", "i=2, j=2", "i=1, j=2", "uses 2 of"),
    (
        "avoid_bank_conflicts",
        "col ^ row,",
        "col ^ row % 4,",
        "32 elements repeat a bank of their column",
    ),
    (
        "avoid_bank_conflicts",
        "col ^ row, row",
        "row, col",
        "56 elements repeat a bank of their row",
    ),
    ("avoid_bank_conflicts", "col ^ row,", "col + row,", "28 elements fall outside"),
    ("avoid_bank_conflicts", "row, row", "row, 0", "64 elements share a texel"),
    ("repair_the_dump", "[2, 1, 0, 3]", "[0, 1, 2, 3]", "24 of 48 values"),
    ("survive_the_phone", "glab.maximum(x, y)", "1", "at [3]: inf in place of 500"),
    ("turn_the_picture", "a_shape[0] - 1", "2", "For shape (6, 4)"),
    ("transpose_packed", "lane % 2 * 2 + lane / 2", "lane", "(x=0, y=0).G: 1 in place of 6"),
    ("transpose_a_batch", "block / rows % cols", "block / rows", "For shape (2, 4, 6)"),
    ("transpose_a_batch", "a_shape[1]", "cols", "For shape (2, 2, 2, 2, 6)"),
    ("transpose_a_batch", "y * width", "y * rows", "For shape (2, 2, 2, 2, 6)"),
    ("count_the_misses", "64, 16", "64, 64", "with 8 lines does not miss 64 times"),
    ("keep_the_window_close", "i=4, j=4", "i=2, j=8", "takes 512 lines, and par is 484"),
    ("feed_the_product", '"packed", "packed"', '"dense", "unpacked"', "fetches, and par is"),
    ("multiply_packed", "2 + col", "col", "For (4, 6) @ (6, 4), 16 of 16"),
    ("multiply_packed", "a_shape[1]", "3", "For (3, 9) @ (9, 5)"),
    ("sum_the_product", "axis=0", "axis=1", "1 of 1 values"),
    ("count_the_steps", "0, 200", "0, 100", "at [3, 2]: 100 in place of 111"),
    ("find_it_in_tflite", "2 * 2 + 1", "2 * 2", "holds t[0, 1, 2, 4], not"),
    ("read_the_strides", "(2, 6)", "(1, 6)", "at [1, 0]: 1 in place of 2"),
    ("pad_the_banks", "17", "18", "128 elements repeat a bank of their column"),
    ("pad_the_banks", "17", "15", "15 elements share a cell"),
    ("pad_the_banks", "17", "19", "takes 301 cells, and par is 271"),
    ("write_the_tiles", "(2,12),(1,4)", "(1,12),(2,4)", "12 of 24 values"),
    ("slide_the_window", "(1,4))", "(4,1))", "18 of 36 values"),
    ("meet_in_the_middle", ".astype(glab.int64)", "", "22 in place of 150"),
    ("meet_in_the_middle", "int64", "int32", "-2 in place of 2147483646"),
    ("view_the_diagonal", "reshape(-1)", "flatten()", "after -1 is written to yours, 4 of 16"),
    ("port_the_weights", "(channels, height, width,", "(height, width, channels,", "(2, 3, 4)"),
    ("expose_the_frame", "range(16)", "range(15)", "values are wrong"),
]


def solution_of(puzzle):
    return puzzle.solution().text.removeprefix("```python\n").removesuffix("\n```")


def run(cell):
    """The value of a cell's last line."""
    body, _, last = cell.rpartition("\n")
    names = {"glab": glab, "puzzles": puzzles}
    exec(body, names)
    return eval(last, names)


def pixels(verdict):
    png = base64.b64decode(re.search("base64,([^']*)", verdict._repr_html_())[1])
    return np.asarray(PIL.Image.open(io.BytesIO(png)))


@each_puzzle
def test_the_solution_is_accepted(puzzle):
    verdict = run(solution_of(puzzle))
    assert verdict, verdict
    assert puzzle.solved
    assert f"1 of {len(puzzles.ALL)} solved" in puzzles.progress().text


@pytest.mark.parametrize(("name", "right", "slip", "told"), NEAR_MISSES)
def test_a_near_miss_is_rejected_and_drawn(name, right, slip, told):
    puzzle = getattr(puzzles, name)
    assert right in solution_of(puzzle)
    verdict = run(solution_of(puzzle).replace(right, slip))
    assert (verdict.state, puzzle.solved) == ("wrong", False)
    assert told in verdict.message
    assert verdict.panels


def test_there_are_enough_puzzles_and_each_has_a_near_miss():
    assert len(puzzles.ALL) >= 24
    assert {name for name, *_ in NEAR_MISSES} == {puzzle.name for puzzle in puzzles.ALL}


def test_the_picture_marks_exactly_the_wrong_lanes():
    verdict = puzzles.transpose_packed.check("return a(x, y, lane);")
    yours = verdict.panels[1]
    painted = yours.paint(np.arange(24), None)[:, :3]
    assert (painted == rgb(WRONG)).all(axis=1).tolist() == [False, True, True, False] * 6
    assert yours.ring == 1
    assert (pixels(verdict)[..., :3] == rgb(WRONG)).all(axis=2).any()
    wanted_alone = dataclasses.replace(verdict, panels=verdict.panels[:1])
    assert not (pixels(wanted_alone)[..., :3] == rgb(WRONG)).all(axis=2).any()


def test_a_picture_suits_a_light_page_and_a_dark_one():
    picture = pixels(puzzles.write_packed.check(...))
    assert not picture[0, :, 3].any()
    titles = picture[:50]
    ink = titles[titles[..., 3] == 255][:, :3]
    assert 100 < ink.min() <= ink.max() < 160


def test_other_right_answers_are_accepted():
    assert puzzles.waste_half.check((9, 2, 1))
    assert puzzles.serve_the_columns.check("h w -> flat=(w h)")
    assert puzzles.avoid_bank_conflicts.check(lambda row, col: ((row + col) % 8, col))
    assert puzzles.survive_the_phone.check(glab.hypot)
    assert not puzzles.survive_the_phone.check(glab.fuse(lambda x, y: glab.sqrt(x * x + y * y)))


def test_a_right_answer_over_par_is_scored_and_does_not_solve():
    verdict = puzzles.sum_the_product.check(lambda a, b: glab.sum(a @ b))
    assert (verdict.state, verdict.score > puzzles.sum_the_product.par) == ("wrong", True)
    assert puzzles.sum_the_product.check(lambda a, b: glab.sum(a, axis=0) @ glab.sum(b, axis=1))
    assert puzzles.keep_the_window_close.check("Morton").score == 22 * 22


def test_answers_that_dodge_the_question_are_rejected():
    constant = puzzles.repair_the_dump.check(lambda dump: np.arange(48).reshape(6, 8))
    assert "another dump" in constant.message
    on_the_cpu = puzzles.survive_the_phone.check(lambda x, y: np.hypot(x.numpy(), y.numpy()))
    assert "should be a tensor" in on_the_cpu.message
    mixing = glab.Layout.from_functions(
        lambda h, w, c: ((h * 18 + w * 3 + c) // 4, 0, 0, (h * 18 + w * 3 + c) % 4),
        lambda x, y, layer, lane: ((x * 4 + lane) // 18, (x * 4 + lane) // 3 % 6, (x + lane) % 3),
    )
    assert "27 texels hold more than one" in puzzles.leave_no_padding.check(mixing).message


@each_puzzle
def test_no_answer_raises(puzzle):
    untried = puzzle.check(...)
    assert (untried.state, bool(untried)) == ("untried", False)
    assert untried.panels
    nonsense = [None, 3.5, "<b>", (), (1, 2), (99, 99, 99), (-1, -18), np.ones(3), {"a": 1}]
    results = [None, "text", (0.5, 1), [[1], [1, 2]], (10**30, 1), np.ones((0, 2)), 7]
    functions = [lambda *_: 1 / 0, lambda: 0, *(lambda *_, r=r: r for r in results)]
    for answer in [*nonsense, *functions]:
        assert puzzle.check(answer).state == "wrong", answer


def test_a_blank_inside_an_answer_counts_as_untried():
    assert puzzles.write_dense.check(lambda *_: (0, ..., ...)).state == "untried"
    assert puzzles.transpose_packed.check("return ...;").state == "untried"


def test_an_error_in_an_answer_is_explained_as_text():
    verdict = puzzles.write_dense.check(lambda *_: {}["<img>"])
    assert "answer(0, 0, (4, 6), 2) raised KeyError" in verdict.message
    assert "&lt;img&gt;" in verdict._repr_html_()
    assert (
        "return nonsense;</pre>" in puzzles.turn_the_picture.check("return nonsense;")._repr_html_()
    )


@each_puzzle
def test_hints_lead_to_the_solution(puzzle):
    assert "hint(2)" in puzzle.hint().text
    assert "solution()" in puzzle.hint(2).text
    with pytest.raises(glab.GlabError, match="hints 1 to 2"):
        puzzle.hint(3)


@pytest.mark.parametrize(
    ("name", "guess"),
    [
        ("pick_the_channels", ("RG", (3, 4))),
        ("pick_the_channels", 3),
        ("repair_the_dump", lambda dump: dump.reshape(6, 8)),
    ],
)
def test_a_wrong_guess_keeps_the_given_picture_with_its_rulers(name, guess):
    puzzle = getattr(puzzles, name)
    given, drawn = puzzle.check(...).figure().axes, puzzle.check(guess).figure().axes
    for before, after in zip(given, drawn[: len(given)], strict=True):
        assert after.get_title("left") == before.get_title("left")
    rulers = {each.get_text(): each.xy for each in drawn[0].texts if hasattr(each, "xy")}
    assert rulers["x=0"][0] == rulers["y=0"][1] == 1  # the middle of a texel's two by two lanes


def test_a_shader_that_fetches_too_much_is_over_par():
    verdict = puzzles.turn_the_picture.check("return a(a_shape[0] - 1 - col, row) + a(0, 0);")
    assert not verdict
    assert verdict.score >= puzzles.turn_the_picture.par + 24
    assert "fetches, and par is" in verdict.message
