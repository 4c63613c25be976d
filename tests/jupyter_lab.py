"""Runs JupyterLab on the loopback interface and drives it with headless Chromium."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import nbformat
import numpy as np
from jupyter_client import BlockingKernelClient
from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
IS_KERNEL_READY_SCRIPT = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""
# A new cell has a new id, so its pad does not restore the draft of the previous one.
RUN_NEW_CELL_SCRIPT = """async (source) => {
    const {sharedModel} = jupyterapp.shell.currentWidget.content.model;
    sharedModel.insertCell(0, {cell_type: "code", source});
    sharedModel.deleteCellRange(1, sharedModel.cells.length);
    await jupyterapp.commands.execute("notebook:run-all-cells");
}"""
RUN_CELLS_SCRIPT = """async (indices) => {
    for (const index of indices) {
        jupyterapp.shell.currentWidget.content.activeCellIndex = index;
        await jupyterapp.commands.execute("notebook:run-cell");
    }
}"""
DISPATCH_POINTER_EVENTS_SCRIPT = """(surface, events) => {
    const {left, top} = surface.getBoundingClientRect();
    for (const [type, x, y, options] of events) {
        const position = {clientX: left + x, clientY: top + y, button: -1};
        surface.dispatchEvent(new PointerEvent(`pointer${type}`, {...position, ...options}));
    }
}"""
DIRECTORY_VARIABLES = (
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTER_RUNTIME_DIR",
    "IPYTHONDIR",
)
TIMEOUT_SECONDS = 120
"""Long enough for the first run to compile the recogniser's kernels."""


@contextmanager
def open_notebook(root_directory):
    """Open a one-cell notebook in `root_directory`, and yield its `NotebookDriver`."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, root_directory / "pad.ipynb")
    with _start_server(root_directory) as (url, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        driver = NotebookDriver(page, root_directory)
        driver.open_url(f"{url}doc/tree/pad.ipynb?token={token}")
        with driver.connect_kernel():
            yield driver
        browser.close()


@contextmanager
def _start_server(root_directory):
    """Start JupyterLab with an isolated configuration, and yield its URL and token."""
    token, config_directory = secrets.token_hex(16), root_directory / ".jupyter"
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={root_directory}"),
        "--LabApp.expose_app_in_browser=True",
        # The defaults of these options access the internet or scan the disk.
        "--LabApp.extension_manager=readonly",
        "--LanguageServerManager.autodetect=False",
    ]
    settings_directory = config_directory / "lab/user-settings/@jupyterlab/apputils-extension"
    settings_directory.mkdir(parents=True)
    settings = json.dumps({"fetchNews": "false", "checkForUpdates": False})
    (settings_directory / "notification.jupyterlab-settings").write_text(settings)
    environment = os.environ | dict.fromkeys(DIRECTORY_VARIABLES, str(config_directory))
    environment["JUPYTER_TOKEN"] = token
    log_path = root_directory / "server.log"
    with log_path.open("w") as log_file:
        server = subprocess.Popen(command, env=environment, stdout=log_file, stderr=log_file)
    try:
        server_info_path = config_directory / f"jpserver-{server.pid}.json"
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (server_info_path.exists() and server_info_path.read_text().endswith("}")):
            assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
        yield json.loads(server_info_path.read_text())["url"], token
    finally:
        server.terminate()
        server.wait()


class NotebookDriver:
    """Sends user input to the first pad on the page, and evaluates code in its kernel."""

    def __init__(self, page, root_directory):
        self.page, self.root_directory = page, root_directory
        self.pad = page.locator(".sketchpgm-pad").first
        self.page_errors, self.requested_hosts = [], set()
        self._devtools = page.context.new_cdp_session(page)
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        expect.set_options(timeout=60_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: self.page_errors.append(error.stack or str(error)))
        page.on("request", lambda request: self.requested_hosts.add(urlsplit(request.url).hostname))

    @contextmanager
    def connect_kernel(self):
        self._kernel = BlockingKernelClient()
        self._kernel.load_connection_file(next(self.root_directory.glob(".jupyter/kernel-*.json")))
        self._kernel.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            yield
        finally:
            self._kernel.stop_channels()

    def run_cell(self, code):
        """Replace the notebook's cell by `code`, which must display a pad, and run it."""
        self.page.evaluate(RUN_NEW_CELL_SCRIPT, code)
        stderr = self.page.locator(".jp-OutputArea [data-mime-type$=stderr]").all_inner_texts()
        assert not any("Traceback" in text for text in stderr), stderr
        expect(self.pad).to_be_visible()

    def open_url(self, url):
        """Load the notebook at `url`, and wait until its kernel is idle."""
        self.page.goto(url)
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(IS_KERNEL_READY_SCRIPT, polling=200)

    def run_existing_cells(self, indices):
        """Run the cells at `indices`, the last of which must display a pad."""
        self.page.evaluate(RUN_CELLS_SCRIPT, indices)
        self.pad.locator(".sp-canvas").scroll_into_view_if_needed()

    def execute_code(self, code, **options):
        """Run `code` in the kernel, outside the notebook, and return the reply's content."""
        reply = self._kernel.execute(code, reply=True, timeout=TIMEOUT_SECONDS, **options)
        assert reply["content"]["status"] == "ok", reply["content"]
        return reply["content"]

    def evaluate_expression(self, expression):
        """Evaluate `expression` in the kernel, and return its value after a JSON round trip."""
        expressions = {"value": f"__import__('IPython').display.JSON([{expression}])"}
        result = self.execute_code("", user_expressions=expressions)["user_expressions"]["value"]
        assert result["status"] == "ok", result
        return result["data"]["application/json"][0]

    def click_button(self, name):
        self.pad.get_by_role("button", name=name).first.click()

    def wait_for_status(self, text):
        expect(self.pad.locator(".sp-status")).to_contain_text(text)

    def convert_to_viewport(self, points):
        box = self.pad.locator(".sp-canvas").bounding_box()
        return [{"x": box["x"] + x, "y": box["y"] + y} for x, y in points]

    def dispatch_input(self, device, phase, point):
        """Send one low-level input event, from which the browser generates pointer events."""
        if device == "touch":
            event_type = {"down": "touchStart", "move": "touchMove", "up": "touchEnd"}[phase]
            event = {"type": event_type, "touchPoints": [] if phase == "up" else [point]}
            self._devtools.send("Input.dispatchTouchEvent", event)
            return
        event_type = {"down": "mousePressed", "move": "mouseMoved", "up": "mouseReleased"}[phase]
        event = {"type": event_type, "button": "left", "buttons": int(phase != "up"), **point}
        self._devtools.send("Input.dispatchMouseEvent", event | {"pointerType": device})

    def draw_stroke(self, points, device="mouse"):
        """Drag through `points`, in canvas pixels, and wait until the pad has processed them."""
        self.drag_pointer(points, device)
        expect(self.pad.locator(".sp-preview > *")).to_have_count(0)

    def drag_pointer(self, points, device="mouse"):
        viewport_points = self.convert_to_viewport(points)
        self.dispatch_input(device, "down", viewport_points[0])
        for point in viewport_points[1:]:
            self.dispatch_input(device, "move", point)
        self.dispatch_input(device, "up", viewport_points[-1])

    def dispatch_pointer_events(self, *events):
        """Dispatch each (type, x, y, options), for input that DevTools cannot emulate."""
        self.pad.locator(".sp-canvas").evaluate(
            DISPATCH_POINTER_EVENTS_SCRIPT, list(map(list, events))
        )
        expect(self.pad.locator(".sp-preview > *")).to_have_count(0)

    def select_rectangle(self, left, top, right, bottom):
        self.draw_stroke([(left, top), (right, top), (right, bottom), (left, bottom)])


def locate_captions(lab):
    return lab.pad.locator(".sp-captions text")


def get_path_points(paths):
    """Return the vertices of each SVG path in the locator `paths`, without the initial move."""
    path_data = paths.evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    coordinates = (re.findall(r"-?[\d.]+", text) for text in path_data)
    return [np.array(values, float).reshape(-1, 2)[1:] for values in coordinates]


def assert_paths_match(paths, expected_polylines):
    expect(paths).to_have_count(len(expected_polylines))
    for actual, expected in zip(get_path_points(paths), expected_polylines, strict=True):
        np.testing.assert_allclose(actual, expected, atol=0.6)
