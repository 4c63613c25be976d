"""Support for the first run after installation, when numba compiles and caches the kernels."""

import atexit
import functools
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

from sketchpgm._utils.paths import is_writable_directory


def ensure_cache_directory() -> None:
    """Give numba a temporary cache directory if neither of its fallbacks is writable.

    In a read-only installation numba caches in `NUMBA_CACHE_DIR` or in the user's cache
    directory, and raises an error if it can write to neither.
    """
    from platformdirs import user_cache_path

    configured_directory = os.environ.get("NUMBA_CACHE_DIR")
    if configured_directory and is_writable_directory(Path(configured_directory)):
        return
    if is_writable_directory(user_cache_path("numba", appauthor=False)):
        return
    # The directory must be new and private, because numba executes the code in its cache.
    cache_directory = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="sketchpgm-")
    atexit.register(shutil.rmtree, cache_directory, ignore_errors=True)
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


@functools.cache
def register_compilation_notice() -> None:
    """Print one notice to stderr when numba first compiles a sketchpgm kernel.

    The garbage collector is also paused while a kernel compiles, which saves about 5% of the time.
    """
    from numba.core import event

    class CompilationListener(event.Listener):
        has_printed = False
        pausing_dispatcher = None

        def on_start(self, compile_event: event.Event) -> None:
            dispatcher = compile_event.data["dispatcher"]
            if not dispatcher.py_func.__module__.startswith("sketchpgm."):
                return
            if not self.has_printed:
                self.has_printed = True
                print("sketchpgm: compiling kernels for this machine (first use)", file=sys.stderr)
            if gc.isenabled():
                self.pausing_dispatcher = dispatcher
                gc.disable()

        def on_end(self, compile_event: event.Event) -> None:
            if compile_event.data["dispatcher"] is self.pausing_dispatcher:
                self.pausing_dispatcher = None
                gc.enable()

    # numba emits no event when it loads a kernel from its cache.
    event.register("numba:compile", CompilationListener())
