"""Tries a test again that failed while a hypervisor took the processors away.

Timers then fire late or not at all, so a program's clock and its samples disagree by more than any
margin that could still find a fault. A failure on an undisturbed machine always stands."""

import re
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from stalls import Stalls

TRIES = 3
NOTABLE, HOPELESS = 0.02, 0.05
NOTABLE_STALL = 0.003  # seconds: the narrowest margins are 5 ms, and a witness sees part of a stall
repeated = {}  # by test: the stolen share and the stall of each try that failed
module_began = {}
fixture_stalls = {}  # by name, of the fixtures that tests share
stalls = Stalls()


def read_ticks():
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return user + nice + system + stolen, stolen


def stolen_since(before):
    wanted, stolen = (now - then for now, then in zip(read_ticks(), before))
    return stolen / wanted if stolen > 1 else 0


def excuse(report, item, shares):
    figures = ", ".join(f"{share:.0%}" for share in shares)
    reason = f"a hypervisor took {figures} of the processors, and then: {miss_of(report)}"
    report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] + 1, reason)


def miss_of(report, share=1):
    """The comparison of times that failed, if it was one and missed by no more than that share."""
    number = r"(\d[\d.e+-]*)"
    found = re.search(rf"^E +assert {number} == {number} ± {number}$", report.longreprtext, re.M)
    got, wanted, margin = map(float, found.groups()) if found else (0, 0, 0)
    return found and abs(got - wanted) <= margin + share * max(got, wanted) and found[0][1:].strip()


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef):
    before = stalls.so_far()
    yield
    if fixturedef.scope == "module":
        fixture_stalls[fixturedef.argname] = stalls.so_far() - before


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    began, stalled_before = read_ticks(), stalls.so_far()
    if item.path not in module_began:  # whose fixtures may have made the recording
        module_began.clear()
        fixture_stalls.clear()
        module_began[item.path] = began
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    failures = [report for report in reports if report.failed]

    share = max(stolen_since(began), stolen_since(module_began[item.path]))
    inherited = (fixture_stalls.get(name, 0) for name in item.fixturenames)
    stall = max(stalls.so_far() - stalled_before, *inherited, 0)
    was_disturbed = share > NOTABLE or stall > NOTABLE_STALL
    if failures and was_disturbed and not item.get_closest_marker("computing"):
        repeated.setdefault(item.nodeid, []).append((share, stall))
        shares = [share for share, _ in repeated[item.nodeid]]
        if len(shares) < TRIES:
            item.session.items.append(item)
            return True
        if min(shares) > HOPELESS and len(failures) == 1 and miss_of(failures[0], shares[-1]):
            excuse(failures[0], item, shares)
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for test, ((share, stall), *_) in repeated.items():
        terminalreporter.line(
            f"tried again, with {share:.0%} stolen and stalls of {stall * 1000:.0f} ms: {test}"
        )
