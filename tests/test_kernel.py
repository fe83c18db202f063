"""The kernel's own frames, for those who may sample it."""
import re
from pathlib import Path

import pytest

from format_writer import BOOT, MS, PATHS, PROCESS, SAMPLES, chunk, image_record, path, record
from format_writer import run_file, sample, write

# Where the function that clears pages is inlined, it is one of the last three.
CLEARS_PAGES = re.compile("clear_(high|user_)?page|kernel_init_pages|post_alloc_hook|prep_new_page")


@pytest.fixture(scope="module", params=["sigtrap", "external"])
def run(request, new_sonde, build):
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols.readlines(4096)):
            pytest.skip("the kernel hides its symbols from this user")
    return new_sonde().record(build("off_cpu.c"), setup=f"root-{request.param}")


def test_the_tree_leads_into_the_kernel(run):
    below = [stack for stack in run.stacks() if "in_kernel_faults" in stack]
    assert any(CLEARS_PAGES.search(name) for stack in below for name in stack)
    rows = [row for row in run.rows("tree") if row["kind"] == "kernel"]
    assert {row["module"] for row in rows} == {"[kernel]"}
    assert sum(row["cpu.self"] for row in rows) > 0.9 * run.summary["kernel"]
    assert all(row["cpu.self"] == row["kernel.self"] for row in rows)
    assert run.total("vfs_read") == pytest.approx(run.total("read", "kernel.total"), rel=0.1)


def test_views_of_code_charge_the_line_that_entered_the_kernel(run):
    lines = run.rows("lines")
    assert "[kernel]" not in {row["module"] for row in lines}
    in_faults = sum(row["kernel.self"] for row in lines if row["function"] == "in_kernel_faults")
    assert in_faults > 0.3 * run.total("in_kernel_faults")


def test_they_can_be_folded_everywhere(run):
    rows = {row["function"]: row for row in run.rows("functions", "--no-kernel")}
    assert "vfs_read" not in rows
    assert rows["read"]["cpu.self"] == pytest.approx(run.total("read"), rel=0.01)
    assert not any("vfs_read" in stack for stack in run.stacks("--no-kernel"))


def test_names_come_from_the_experiment(run):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() in ("-1", "0", "1"):
        pytest.skip("every user may read the kernel's symbols here")
    assert " vfs_read " in run.text("functions", "-n0", user="user")


def test_an_ordinary_user_has_the_time_without_the_frames(sonde):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("perf events are not limited to user mode here")
    run = sonde.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=9k", setup="user-auto")
    assert run.summary["kernel"] > 0.5 * run.summary["cpu"]
    assert {row["kind"] for row in run.rows("tree")} <= {"call", "loop"}


@pytest.mark.computing
@pytest.mark.parametrize("symbols, in_kernel", [([], 0), ([0x100], 0.001), ([0x100, 0x200], 0.002)])
def test_modules_and_functions_leave_out_the_same_nameless_frames(sonde, symbols, in_kernel):
    process = [
        image_record(100),
        record("module", space=16, path=b"/nonexistent/lib", id=b"l" * 20),
        *(record("kernel_symbol", boot_id=b"boot", address=a, size=8, name=b"f") for a in symbols),
        record("image_end", time=BOOT + 10 * MS, how=1, cpu=2 * MS),
    ]
    paths = [path(1, 0, 0, 0), path(2, 1, 16, 0x1000), path(3, 2, 3, 0x100), path(4, 2, 3, 0x200)]
    samples = [
        record("thread", time=BOOT, tid=100),
        *(sample(MS, number, 1, MS) for number in (3, 4)),
        record("thread_clock", time=BOOT + 10 * MS, cpu=2 * MS, samplers=2),
    ]
    image = chunk(PROCESS, process) + chunk(PATHS, paths) + chunk(SAMPLES, samples)
    write(sonde.directory / "made.sonde", [image, run_file(10 * MS, 2 * MS)])
    run = sonde.open("made.sonde")
    for view in ["functions"], ["modules"], ["modules", "--baseline", run.name]:
        times = {row["module"]: row["cpu.self"] for row in run.rows(*view)}
        assert (times["lib"], times.get("[kernel]", 0)) == (0.002 - in_kernel, in_kernel)
