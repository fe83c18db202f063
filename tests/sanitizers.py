"""Starts programs that are built with a sanitizer."""
import shutil
import subprocess

import pytest

from harness import TIMEOUT


def run_sanitized(*command, **options):
    """Older sanitizers cannot start where addresses are very random, so this turns that off for the
    one process if it may. Both outputs are in `stdout`."""
    launcher = ["setarch", "-R"]
    if not shutil.which("setarch") or subprocess.run([*launcher, "true"]).returncode:
        launcher = []
    done = subprocess.run(
        [*launcher, *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=TIMEOUT,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    if not launcher and "unexpected memory mapping" in done.stdout:
        pytest.skip("the sanitizer cannot start at random addresses, and 'setarch -R' is refused")
    return done
