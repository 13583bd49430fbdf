# How to get each other driver and browser on Linux, and what is tested there. `on_NAME` runs one.
# Sourced after setup.sh, by scripts/test and scripts/test-platforms.

tools=$PWD/.venv/platforms
engine=(tests/gl tests/interop)
maths=(tests/ops/test_elementwise.py tests/ops/test_ops.py)

# A run ends at its tenth failure, or with every thread's stack once a test has hung for 15 minutes.
check() {
  GALLIVM_PERF=${GALLIVM_PERF-nopt} pytest --quiet --numprocesses 2 --maxfail 10 \
    --max-worker-restart 0 -o faulthandler_timeout=900 -o faulthandler_exit_on_timeout=true "$@"
}

# Gives the rest of this shell a display of its own. Xvfb prints the number once it is ready.
start_display() {
  command -v Xvfb >/dev/null || install_packages "a virtual display" xvfb libglx-mesa0
  local number
  exec 3< <(exec Xvfb -displayfd 1 -screen 0 1280x1100x24 -nolisten tcp -noreset 2>/dev/null)
  # shellcheck disable=SC2064  # $! is wanted as it is now
  trap "kill $!" EXIT
  read -r number <&3
  export DISPLAY=:$number LIBGL_ALWAYS_SOFTWARE=1
  unset WAYLAND_DISPLAY
}

# A variable that a driver ignored would leave the usual one being tested twice.
expect_driver() { python -m glab doctor | grep "$1"; }

# conda_forge FOLDER ARGUMENT...: installs what neither Debian nor PyPI has.
conda_forge() {
  [ -e "$1/complete" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "This platform needs micromamba on the PATH, to install ${*: -1} from conda-forge." >&2
    return 1
  fi
  rm -rf "$1"
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
  touch "$1/complete"
}

# GLX takes the same route through glcontext as macOS and Windows.
on_glx() {
  start_display
  export GLCONTEXT_LINUX_LIBEGL=/nonexistent
  python -m glab doctor
  check "${engine[@]}"
}

on_softpipe() {
  export LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=softpipe GLAB_ADAPTER=softpipe
  python -m glab doctor --full
  check "${maths[@]}" -k "not quotient_that_a_loop"  # which needs more than its 256 layers
}

# The newest OpenGL that macOS has.
on_gl41() {
  export MESA_GL_VERSION_OVERRIDE=4.1FC MESA_GLSL_VERSION_OVERRIDE=410 GLAB_ADAPTER=llvmpipe
  expect_driver "4.1 (Core"
  check --without-compute --ignore=tests/interop/test_buffers.py "${engine[@]}" "${maths[0]}"
}

on_zink() {
  ensure_packages "a Vulkan driver" mesa-vulkan-drivers
  start_display
  VK_ICD_FILENAMES=$(ls /usr/share/vulkan/icd.d/lvp_icd*.json | head -1)
  export VK_ICD_FILENAMES GALLIUM_DRIVER=zink GLAB_ADAPTER=zink
  export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR-$tools}  # Vulkan complains if there is none
  python -m glab doctor --full
  check tests/gl/test_{contexts,host,long_draws,texture}.py tests/ops/test_elementwise.py
}

on_wine() {
  ensure_packages "Wine" wine64
  conda_forge "$tools/windows" --platform win-64 python=3.12
  rm -f "$tools/windows/DLLs/_wmi.pyd"  # Wine's WMI hangs `platform`
  local packages=$tools/windows/Lib/site-packages
  # pip takes its markers from this machine, so Windows' own colorama is named.
  python -m pip install --quiet --no-compile --upgrade --target "$packages" --only-binary :all: \
    --platform win_amd64 --python-version 3.12 \
    colorama hypothesis ipywidgets lazy-loader moderngl numpy pillow pytest
  start_display
  # NumPy needs the C runtime that came with Python. Without a debugger, a crash ends the run.
  export WINEPREFIX=$tools/wine WINEDEBUG=-all GALLIVM_PERF=${GALLIVM_PERF-nopt}
  export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winedbg.exe="
  # Windows Python takes only pipes for its standard streams.
  windows() { true | /usr/lib/wine/wine64 "$tools/windows/python.exe" "$@" 2>&1 | cat; }
  windows -m glab doctor --full
  windows -m pytest --quiet -p no:cacheprovider -o addopts="--import-mode=importlib -ra" tests/gl
}

# The version that Colab keeps.
on_ipykernel6() {
  python -m pip install --quiet --no-compile --upgrade --no-warn-conflicts \
    --target "$tools/ipykernel6" ipykernel==6.17.1
  export PYTHONPATH=$tools/ipykernel6
  python -c "import ipykernel; assert ipykernel.version_info < (7,)"
  pytest --quiet tests/widgets/test_old_kernel.py
}

# What is left out needs more of Playwright than tests/browser/webdriver.py has.
in_browser() {
  start_display
  GLAB_BROWSER=$1 check -k "not (demo_page or in_chunks or drawn_on)" \
    tests/browser/test_{any_browser,browser_quirks,capture,export,ops_on_swiftshader,runner}.py \
    tests/browser/test_gallery.py::test_a_live_effect_matches_the_kernel \
    tests/browser/test_effect.py::test_each_source_feeds_an_effect_as_numpy_would
}

ensure_firefox() {
  ensure_packages "Firefox" firefox-esr
  command -v geckodriver >/dev/null || conda_forge "$tools/geckodriver" geckodriver
  PATH=$PATH:$tools/geckodriver/bin
  firefox-esr --version
}

# Two more of ANGLE's back ends. The Vulkan driver is the SwiftShader that comes with Chromium.
on_angle() {
  start_display
  local driver
  driver=$(dpkg-query -L chromium chromium-common | grep vk_swiftshader_icd.json)
  for back_end in gl vulkan; do
    VK_ICD_FILENAMES=$driver GLAB_ANGLE=$back_end check \
      tests/browser/test_{export_survives,surfaces}.py -k "not live and not oldest"
  done
}

# All of the gallery and a model, on both back ends of three.js's WebGPURenderer.
on_webgpu() { check tests/browser/nodes_in_full.py; }

on_firefox() {
  ensure_firefox
  in_browser firefox
}

on_webkit() {
  ensure_packages "WebKit" webkit2gtk-driver
  dpkg-query -W webkit2gtk-driver
  in_browser webkit
}

# Python itself in the browser.
in_pyodide() { GALLIVM_PERF=${GALLIVM_PERF-nopt} pytest --quiet -rP tests/browser/lite_in_full.py "$@"; }

on_pyodide() { in_pyodide; }

on_pyodide-firefox() {
  ensure_firefox
  start_display
  GLAB_BROWSER=firefox in_pyodide -k "not test_the_engine"
}
