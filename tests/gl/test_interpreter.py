"""glab loads only what it needs, and leaves the interpreter as it found it."""

import gc
import sys
import threading

import numpy as np
import pytest

import glab
from glab.layout import map_shape
from tests.gl.test_survival import run_script

HEAVY = ("moderngl", "glcontext", "matplotlib", "PIL", "av", "OpenImageIO", "safetensors", "tflite")


def test_each_library_is_loaded_when_it_is_first_needed():
    script = f"""
import sys, tempfile, numpy as np
def loaded():
    print(*(name for name in {(*HEAVY, "ipykernel", "IPython")} if name in sys.modules))
import glab
from glab.layout import map_shape
from glab import *
loaded()
glab.locality.compare((8, 8), ["packed", "Morton"], "row")
glab.load, glab.load_cube, glab.load_tfjs_weights, glab.samples
loaded()
with tempfile.TemporaryDirectory() as folder:
    np.save(folder + "/x.npy", np.ones(3, "f4"))
    assert glab.fuse(lambda x: x + 1)(glab.load(folder + "/x.npy")).tolist() == [2, 2, 2]
loaded()
"""
    assert run_script(script) == ["", "", "moderngl glcontext"]


def test_layouts_and_locality_work_with_none_of_them_installed():
    script = f"""
import pickle, sys, threading
sys.modules.update(dict.fromkeys({HEAVY}))  # so that importing any of them fails
import glab
p = glab.place((2, 3, 5), "packed")
print(p.locate((0, 1, 3)).lane, p.unpack(p.pack([[[7] * 5] * 3] * 2)).sum(), "locate" in p.glsl())
print(pickle.loads(pickle.dumps(p)) == p, glab.Layout.from_strides("(4,3):(1,4)").shape)
print(glab.locality.count(glab.place((32, 32), "unpacked"), "column").misses)
print(threading.active_count())
try:
    glab.ones(3)
except glab.errors.DeviceError as error:
    print("pip install moderngl" in str(error))
"""
    assert run_script(script) == ["3 210 True", "True (4, 3)", "32", "1", "True"]


def test_no_setting_of_the_interpreter_is_changed():
    script = """
import builtins, copyreg, gc, locale, logging, os, random, signal, sys, threading, warnings
import numpy as np, numpy.random

def settings():
    return {
        "gc": (list(gc.callbacks), gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "signals": [signal.getsignal(each) for each in signal.valid_signals()],
        "hooks": (sys.excepthook, sys.unraisablehook, sys.displayhook, threading.excepthook),
        "tracing": (sys.gettrace(), sys.getprofile(), threading.gettrace()),
        "limits": (sys.getrecursionlimit(), sys.getswitchinterval(), threading.stack_size()),
        "imports": (list(sys.path), list(sys.meta_path), list(sys.path_hooks)),
        "streams": (sys.stdout, sys.stderr, os.getcwd(), locale.setlocale(locale.LC_ALL)),
        "environment": dict(os.environ),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "builtins": (dict(vars(builtins)), dict(copyreg.dispatch_table)),
        "numpy": (np.geterr(), np.geterrcall(), np.get_printoptions()),
        "random": (random.getstate(), np.random.get_state()[1].tolist()),
    }

before = settings()
import glab
x = glab.random.default_rng(0).random((9, 9))
repr(glab.fuse(lambda x: glab.sort(x @ x))(x)), x.to_texture().release()
glab.Device().close()
print([name for name, now in settings().items() if now != before[name]])
"""
    assert run_script(script) == ["[]"]


def test_no_python_runs_in_a_collection_or_when_a_tensor_is_dropped():
    """Python ignores a Ctrl+C that lands there. The GL thread is busy, as after an interrupt."""
    called, busy, gate = [], threading.Event(), threading.Event()
    with glab.Device() as device:
        small, large = (glab.asarray(np.zeros(n, "f4"), device=device) for n in (1, 5 << 20))
        gc.collect()
        arithmetic = glab.Layout.from_strides("(7,11):(13,1)")
        arithmetic = map_shape(arithmetic, (7, 11), lambda count: (1, count))
        device._context.post(lambda: (busy.set(), gate.wait(60)))
        assert busy.wait(60)
        sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
        del small, large, arithmetic
        gc.collect()
        sys.setprofile(None)
        gate.set()
        assert [code for code in called if "hypothesis" not in code.co_filename] == []  # its own
        assert device.memory().bytes_in_use == 0


@pytest.mark.skipif(sys.platform == "win32", reason="it has no interval timer")
@pytest.mark.parametrize("work", ["kept.append([[] for _ in range(50)])", "x = x + 1"])
def test_every_ctrl_c_stops_a_loop(work):
    script = f"""
import signal, time, glab
x, stopped = glab.ones(4) + 1, 0
signal.signal(signal.SIGALRM, signal.default_int_handler)
for press in range(100):
    kept = []
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002 + press / 50_000)
        while signal.getitimer(signal.ITIMER_REAL)[0]:
            {work}
        for _ in range(1000):  # a signal can come late, and a bare loop may not notice it
            time.sleep(0.001)
    except KeyboardInterrupt:
        stopped += 1
print(stopped)
"""
    assert run_script(script) == ["100"]
