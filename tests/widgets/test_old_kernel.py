"""glab on an ipykernel that cannot await the browser. scripts/test-platforms has a real one."""

from jupyter_client.manager import start_new_kernel

CELLS = [
    "import ipykernel; ipykernel.version_info = min(ipykernel.version_info, (7, 3, 0))",
    "import glab; assert (glab.asarray([1, 2]) + 1).tolist() == [2, 3]",
    "glab.show([[1, 2], [3, 4]])",
    "glab.widgets.Effect([[0.0, 1.0]], lambda frame: frame * 2)",
]


def test_only_awaiting_the_browser_is_refused_and_at_once():
    manager, client = start_new_kernel()

    def run(code):
        shown = []
        reply = client.execute_interactive(code, timeout=120, output_hook=shown.append)
        return reply["content"], [key for each in shown for key in each["content"].get("data", ())]

    try:
        for number, cell in enumerate(CELLS):
            reply, kinds = run(cell)
            assert reply["status"] == "ok", reply
            assert ("application/vnd.jupyter.widget-view+json" in kinds) == (number >= 2)
        reply, _ = run("await glab.capture('shapes', timeout=9999)")
        assert reply["ename"] == "BrowserError"
        assert 'pip install "ipykernel>=7.4"' in reply["evalue"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
