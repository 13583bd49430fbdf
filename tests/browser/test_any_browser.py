"""A first visit to JupyterLab, asking so little of the driver that any browser can be tested."""

from tests.browser.live import expect_pixel

ANSWER = "document.querySelector('.glab-explorer .glab-answer').textContent"
FIRST_CELL = """(canvas) => {
  canvas.scrollIntoView({ block: "center" });
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const first = data.findIndex((value, i) => i % 4 === 3 && value === 255) >> 2;
  const { x, y } = canvas.getBoundingClientRect();
  return first < 0 ? null : [x + (first % width) + 4, y + first / width + 4].map(Math.round);
}"""


def test_the_first_notebook_runs_and_its_explorer_answers_the_pointer(lab):
    lab.run_all(lab.landing)
    canvas = lab.notebook.locator(".glab-explorer [data-pane=tensor] .glab-cells").first
    canvas.scroll_into_view_if_needed()
    lab.page.wait_for_function(FIRST_CELL, arg=canvas.element_handle())
    lab.page.mouse.move(*canvas.evaluate(FIRST_CELL))
    lab.page.wait_for_function(rf"/\[0(, 0)*\] = .*texel \(x=0, y=0\)/.test({ANSWER})")


def test_an_effect_plays_and_follows_its_slider(lab):
    output = lab.run("""
from glab.widgets import Effect, Scene
def brighten(frame, gain=1.0):
    return frame[..., :3] * gain
code = "scene.background = new THREE.Color(0.5, 0.5, 0.5); return () => {}"
effect = Effect(Scene(code, width=120, height=40), brighten, gain=(0, 2))
effect
""")
    expect_pixel(output, 20, 100, (188, 188, 188))
    output.locator("input[aria-label=gain]").evaluate(
        "slider => { slider.value = 2; slider.dispatchEvent(new Event('input')); }"
    )
    expect_pixel(output, 20, 100, (255, 255, 255))
    lab.expect_value("effect.values", {"gain": 2.0})
    lab.run("assert (await effect.check()).largest_difference < 1e-6; effect.close()")
