"""The stored format: as documented, for ever, and whatever happened to it."""
import json
import random
import shutil
import subprocess

import pytest

from format_reader import DataFile
from harness import BUILD, ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def test_a_reader_written_from_the_page(sonde, build):
    program = build("stacks.c")
    run = sonde.record(program, "30000000")
    files = list(map(DataFile, run.path.glob("data/*.chunks")))
    (launcher,), (image,) = ([f for f in files if f.records[kind]] for kind in ("run", "image"))
    assert launcher.records["run"][0]["command"] == bytes(program) + b"\00030000000\0"
    assert launcher.records["run_end"][0]["wait_status"] == 0
    assert image.records["image"][0]["pid"] == run.rows("processes")[0]["pid"]
    assert image.records["image_end"][0]["cpu"] / 1e9 == pytest.approx(
        run.summary["cpu"], rel=0.001
    )
    assert image.samples == run.summary["samples"]

    space = next(module["space"] for module in image.records["module"] if module["flags"] & 1)
    symbols = subprocess.check_output(["nm", "-S", program], text=True).splitlines()
    start, size = (
        int(word, 16) for word in next(line for line in symbols if "via_alloca" in line).split()[:2]
    )
    weight = sum(
        weight
        for stack, weight in image.weights.items()
        if any(frame[0] == space and start <= frame[1] < start + size for frame in stack)
    )
    assert weight / 1e9 == run.about(run.truth["via_alloca"], rel=0.15)


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.sonde")), ids=lambda path: path.name)
def test_every_version_still_opens_whole(sonde, fixture):
    run = sonde.open(str(fixture))
    for view, rows in json.loads(fixture.with_suffix(".json").read_text()).items():
        if view == "summary":
            assert {name: run.summary[name] for name in rows} == rows
        else:
            assert [{column: row[column] for column in rows[0]} for row in run.rows(view)] == rows
    assert "damaged" not in run.warnings


@pytest.mark.parametrize(
    "marker", [b"\xef\xbb\xbfsonde experiment format 1\r\n", b"sonde experiment format 1"]
)
def test_a_marker_as_other_systems_save_it(sonde, stacks_run, marker):
    copy = shutil.copytree(stacks_run.path, sonde.directory / "copy")
    (copy / "sonde-experiment").write_bytes(marker)
    assert sonde.open("copy").summary == stacks_run.summary


def test_damage_gives_a_report_or_an_error(sonde, stacks_run):
    sonde.path = BUILD / "bin" / "sonde-sanitized"
    copy = shutil.copytree(stacks_run.path, sonde.directory / "copy")
    victim = max(copy.glob("data/*"), key=lambda path: path.stat().st_size)
    whole, generator, warned = victim.read_bytes(), random.Random(1), 0
    for attempt in range(60):
        data = bytearray(whole[: generator.randrange(len(whole))] if attempt % 2 else whole)
        for _ in range(0 if attempt % 2 else 5):
            data[generator.randrange(len(data))] ^= generator.randrange(1, 256)
        victim.write_bytes(data)
        done = sonde.run(
            "report",
            "functions",
            "copy",
            env={"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"},
        )
        assert done.returncode in (0, 1), done.stderr
        warned += "damaged" in done.stderr
    assert warned > 50


@pytest.mark.parametrize(
    "command",
    [
        "report",
        "report summary",
        "report modules",
        "report tree --format json",
        "report tree --bottom-up",
        "report callers",
        "report lines --format csv",
        "report threads",
        "export --format folded",
        "report functions --sort nothing",
        "record missing",
        "help report",
    ],
)
def test_commands_under_the_sanitizers(stacks_run, command):
    plain = stacks_run.sonde.run(*command.split())
    checked = stacks_run.sonde.run(*command.split(), program=BUILD / "bin" / "sonde-sanitized")
    assert (checked.returncode, checked.stdout, checked.stderr) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )


def test_stored_kernel_frames_and_system_calls_keep_their_names(sonde):
    run = sonde.open(str(FIXTURES / "version1-metrics.sonde"))
    assert run.total("vfs_read") > 0.5 * run.summary["cpu"]
    assert run.total("<syscall clock_nanosleep>", "blocked.total") == pytest.approx(0.1, abs=0.005)
