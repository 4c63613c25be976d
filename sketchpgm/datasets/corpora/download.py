"""Cached sparse checkouts of git repositories."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from sketchpgm.errors import InkError

# Inside a git hook, these variables would redirect git to the user's repository.
_GIT_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_CHECKOUT_GLOB = "[!.]*"
"""Matches the completed checkouts in a cache directory. Incomplete ones start with a dot."""


def get_cached_checkout(
    url: str,
    commit: str,
    directories: tuple[str, ...],
    log_message: Callable[[str], object],
    *,
    fall_back_to_head: bool,
) -> Path:
    """Return the root of a checkout of `directories`, downloading it unless it is cached.

    If the download fails and another commit of `url` is cached, the newest one is returned.

    Parameters
    ----------
    url : str
        URL or local path of a git repository.
    commit : str
        Full hash of the commit to check out.
    directories : tuple of str
        Paths relative to the repository's root. The first must exist.
    log_message : callable
        Receives progress messages, and a notice if another commit is used.
    fall_back_to_head : bool
        Whether to check out HEAD if the repository lacks `commit`.

    Raises
    ------
    InkError
        If the cache is not writable, or if the download fails and nothing is cached.
    """
    if os.path.exists(url):  # noqa: PTH110 - Path would collapse the double slash of a URL
        url = Path(url).resolve().as_uri()
    cache_key = hashlib.sha256(repr((url, commit, directories)).encode()).hexdigest()[:16]
    cache_directory = user_cache_path("sketchpgm") / "corpora" / cache_key
    try:
        if not (cache_directory / commit).is_dir():
            log_message(f"Fetching {', '.join(directories)} from {url}")
            _download_checkout(url, commit, directories, cache_directory, fall_back_to_head)
    except OSError as error:
        reason = error.strerror or error
        raise InkError(f"{cache_directory}: cannot write the cache: {reason}") from None
    except InkError as error:
        if not any(cache_directory.glob(_CHECKOUT_GLOB)):
            raise
        log_message(f"{error}; using the cached checkout")
    checkout = max(
        cache_directory.glob(_CHECKOUT_GLOB),
        key=lambda path: (path.name == commit, path.stat().st_mtime),
    )
    if checkout.name != commit:
        log_message(f"The source lacks commit {commit[:12]}; using its HEAD, {checkout.name[:12]}")
    log_message(f"Cached in {checkout}")
    return checkout


def _download_checkout(
    url: str,
    commit: str,
    directories: tuple[str, ...],
    cache_directory: Path,
    fall_back_to_head: bool,
) -> None:
    """Atomically create a checkout in `cache_directory`, named after the commit's hash."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=cache_directory) as temporary_directory:
        git_directory = Path(temporary_directory, "repository")
        work_tree = Path(temporary_directory, "files")
        work_tree.mkdir()

        def run_subcommand(*arguments: str) -> str:
            # Symbolic links become regular files, so that none can point outside the checkout.
            settings = ("-c", "core.symlinks=false", "-c", "core.autocrlf=false")
            locations = (f"--git-dir={git_directory}", f"--work-tree={work_tree}")
            return _run_git([*settings, *locations, *arguments], work_tree, url)

        run_subcommand("init", "--quiet")
        run_subcommand("remote", "add", "--", "origin", url)
        patterns = [f"/{directory}/" for directory in directories]
        run_subcommand("sparse-checkout", "set", "--no-cone", *patterns)
        fetch_arguments = ("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin")
        try:
            run_subcommand(*fetch_arguments, commit)
        except InkError:
            if not fall_back_to_head:
                raise
            run_subcommand(*fetch_arguments, "HEAD")
        run_subcommand("checkout", "--quiet", "FETCH_HEAD")
        if not (work_tree / directories[0]).is_dir():
            raise InkError(f"{url}: the repository has no directory {directories[0]}")
        checkout = cache_directory / run_subcommand("rev-parse", "HEAD")
        (work_tree / ".git").unlink(missing_ok=True)
        if not checkout.exists():
            work_tree.rename(checkout)
        checkout.touch()


def _run_git(arguments: list[str], working_directory: Path, url: str) -> str:
    """Run git non-interactively and return its output. `url` is used only in error messages."""
    if shutil.which("git") is None:
        raise InkError("fetching a corpus requires git on PATH; install git and try again")
    environment = {
        name: value for name, value in os.environ.items() if name not in _GIT_LOCATION_VARIABLES
    }
    process = subprocess.run(
        ["git", *arguments],
        cwd=working_directory,
        env=environment | {"GIT_TERMINAL_PROMPT": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        reason = next(
            (line for line in process.stderr.splitlines() if line.startswith(("fatal", "error"))),
            " ".join(process.stderr.split()),
        )
        raise InkError(f"{url}: git failed: {reason}")
    return process.stdout.strip()
