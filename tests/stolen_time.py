"""Tries a test again that failed while a hypervisor took the processors away.

Timers then fire late or not at all, so a program's clock and its samples disagree by more than any
margin that could still find a fault. A failure on an undisturbed machine always stands."""

import re
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

TRIES = 3
NOTABLE, HOPELESS = 0.02, 0.05
repeated = {}  # by test: the stolen share of each try that failed
module_began = {}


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


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    began = read_ticks()
    if item.path not in module_began:  # whose fixtures may have made the recording
        module_began.clear()
        module_began[item.path] = began
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    failures = [report for report in reports if report.failed]

    share = max(stolen_since(began), stolen_since(module_began[item.path]))
    if failures and share > NOTABLE and not item.get_closest_marker("computing"):
        shares = repeated.setdefault(item.nodeid, [])
        shares.append(share)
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
    for test, shares in repeated.items():
        terminalreporter.line(f"tried again, as a hypervisor had taken {shares[0]:.0%}: {test}")
