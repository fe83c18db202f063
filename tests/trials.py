"""What the tests of stacks, names and numbers share."""
import functools

import pytest

from format_reader import DataFile
from harness import SETUPS, need

HIGH_RATE = 5000
PERF_SETUPS = [setup for setup in SETUPS if setup.endswith(("-sigtrap", "-perf"))]

each_agent_setup = pytest.mark.parametrize("setup", SETUPS)
each_setup = pytest.mark.parametrize("setup", [*SETUPS, "root-external", "user-external"])


@functools.cache
def heaviest_sample(run):
    return max(DataFile(path).heaviest for path in run.path.glob("data/*")) / 1e9


def less_our_share(run, seconds):
    """A time by the program's clock, of which at a high rate up to a tenth is under <sonde>.
    On a busy machine few ticks hit a thread, and the sample on either edge is a heavy one."""
    return run.about(0.95 * seconds, rel=0.13 + 2 * heaviest_sample(run) / seconds)


def assert_truths_hold(run):
    assert run.truth
    for function, seconds in run.truth.items():
        total, expected = run.total(function), less_our_share(run, seconds)
        assert total == expected, (function, total, expected, run.summary)


def unshare(sonde, setup, *options):
    """The words that run a command in new namespaces, as the user of `setup`."""
    user = setup.split("-")[0]
    words = [*([] if user == "root" else ["--map-root-user"]), *options]
    probe = sonde.run(*words, "true", program=need("unshare"), user=user)
    if probe.returncode:
        pytest.skip(f"this user cannot make such namespaces here: {probe.stderr}")
    return ["unshare", *words]
