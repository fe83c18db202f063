"""An experiment reports the same away from its machine, and debug files may come from a server."""
import ctypes.util
import http.server
import os
import shutil
import subprocess
import threading
from functools import partial

import pytest

from harness import BUILD, DWZ, PROGRAMS, SEPARATE, need

pytestmark = [pytest.mark.computing, pytest.mark.usefixtures("with_inlining")]

SHARED = f"{DWZ} && {SEPARATE}"
VIEWS = [["tree"], ["lines"], *([view, "--function", "scale_row"] for view in ("source", "asm"))]


def record(sonde, flags="", then="true", keep="none"):
    """Builds and records a program whose files all lie in work/."""
    work = sonde.directory / "work"
    work.mkdir()
    shutil.copy(PROGRAMS / "nests.c", work)
    commands = f"gcc -O2 -g -I'{PROGRAMS}' {flags} nests.c -o app && {then}"
    subprocess.run(commands, shell=True, cwd=work, check=True)
    return sonde.record("work/app", options=["--keep", keep])


def archive(run, *options):
    done = run.sonde.run("archive", *options, run.name, program=BUILD / "bin/sonde-sanitized")
    assert done.returncode == 0, done.stderr
    return done.stderr


def tables(run):
    return [run.table(*view) for view in VIEWS]


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"], ids=["build ID", "no build ID"])
@pytest.mark.parametrize("then", ["true", SEPARATE, SHARED], ids=["plain", "link", "dwz"])
def test_every_view_is_the_same_without_the_files(sonde, flags, then):
    need("dwz")
    run = record(sonde, flags, then)
    before = tables(run)
    assert any("LOOP packed" in row["text"] for row in run.rows(*VIEWS[2]))
    assert archive(run) == archive(run)
    shutil.rmtree(sonde.directory / "work")
    run.path.rename(sonde.directory / "moved")
    for path in sonde.directory.glob("moved/binaries/*.source"):
        os.utime(path, (2**32, 2**32))
    assert tables(sonde.open("moved")) == before


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"], ids=["build ID", "no build ID"])
@pytest.mark.parametrize("then", [SEPARATE, DWZ], ids=["link", "dwz"])
def test_a_recording_keeps_the_debug_files_too(sonde, flags, then):
    need("dwz")
    run = record(sonde, flags, then, keep="changing")
    for name in ("app", "app.debug", "common"):
        (sonde.directory / "work" / name).write_text("another build")
    assert any("LOOP packed" in row["text"] for row in run.rows(*VIEWS[2]))


def test_a_whole_build_that_came_back_after_the_recording(sonde):
    run = record(sonde, then="cp app whole && strip app", keep="changing")
    (sonde.directory / "work/whole").replace(sonde.directory / "work/app")
    before = tables(run)
    archive(run)
    shutil.rmtree(sonde.directory / "work")
    assert tables(sonde.open(run.name)) == before


def test_the_source_of_instructions_without_samples(sonde):
    (sonde.directory / "rare.h").write_text("volatile int n;\nstatic void rare() { n = 77; }\n")
    text = '#include "rare.h"\nint main() { while (n < 1 << 26) n++;\nif (!n) rare(); }\n'
    (sonde.directory / "app.c").write_text(text)
    subprocess.run(["gcc", "-O2", "-g", "app.c"], cwd=sonde.directory, check=True)
    run = sonde.record("./a.out")
    archive(run)
    (sonde.directory / "rare.h").unlink()
    assert "n = 77" in run.text("asm", "--function", "main")


def test_a_copied_experiment_still_knows_a_newer_source(sonde):
    run = record(sonde, keep="changing")
    (sonde.directory / "work/app").unlink()
    (sonde.directory / "work/nests.c").touch()
    for path in run.path.glob("binaries/*"):
        os.utime(path, (2**32, 2**32))
    assert "is newer than app" in str(run.table(*VIEWS[2])["warnings"])


def test_the_systems_libraries_are_taken_along(sonde):
    run = sonde.record("sh", "-c", "for i in $(seq 50000); do :; done")
    archive(run)
    kept = [path.read_bytes() for path in run.path.glob("binaries/*")]
    paths = [row["path"] for row in run.rows("modules") if (row["path"] or "").startswith("/")]
    assert len(paths) >= 2
    for path in paths:
        with open(path, "rb") as module:
            assert module.read() in kept, path


def test_an_edit_after_archiving_is_not_shown(sonde):
    run = record(sonde)
    before = tables(run)
    archive(run)
    (sonde.directory / "work/nests.c").write_text("other\n")
    assert tables(sonde.open(run.name)) == before


def test_an_edit_before_archiving_keeps_its_warning(sonde):
    run = record(sonde)
    os.utime(sonde.directory / "work/nests.c", (2**32, 2**32))
    assert "nests.c is newer than app" in archive(run)
    shutil.rmtree(sonde.directory / "work")
    assert "is newer than app" in " ".join(run.table(*VIEWS[2])["warnings"])


def test_what_is_missing_is_named(sonde):
    run = record(sonde, "-gsplit-dwarf")
    (sonde.directory / "work/nests.c").rename(sonde.directory / "nests.c")
    messages = archive(run)
    assert ".dwo files of" in messages and "work/nests.c; say where" in messages
    assert "work/nests.c" not in archive(run, "--source-dir", ".")
    assert all(row["text"] is not None for row in run.rows(*VIEWS[2]))


def test_an_experiment_that_cannot_be_written(sonde):
    run = record(sonde)
    (run.path / "binaries").mkdir(exist_ok=True)
    (run.path / "binaries").chmod(0o555)
    done = sonde.run("archive", run.name, user="user")
    (run.path / "binaries").chmod(0o755)
    assert done.returncode == 1 and "Permission denied; move the experiment" in done.stderr
    assert sonde.run("archive", run.name, run.name).returncode == 2


def test_stripping_after_the_recording_loses_nothing(sonde):
    run = record(sonde, keep="changing")
    before = tables(run)
    subprocess.run(["strip", sonde.directory / "work/app"], check=True)
    assert tables(sonde.open(run.name)) == before


@pytest.fixture
def requests(sonde, monkeypatch):
    """Serves server/ on loopback as the only debuginfod, and gives the paths that are asked for."""
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = partial(Handler, directory=str(sonde.directory / "server"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(sonde.directory / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_debuginfod_is_asked_once_for_sampled_modules(sonde, requests):
    ours, idle = "5a" * 20, "6b" * 20
    served = sonde.directory / f"server/buildid/{ours}/debuginfo"
    served.parent.mkdir(parents=True)
    library = sonde.directory / "idle.so"
    subprocess.run(
        ["gcc", "-shared", f"-Wl,--build-id=0x{idle}", "-xc", os.devnull, "-o", library], check=True
    )
    flags = f"-Wl,--build-id=0x{ours},--no-as-needed '{library}'"
    run = record(sonde, flags, f"objcopy --only-keep-debug app '{served}' && strip app")
    assert not requests, "recording asks no server"
    for _ in range(2):
        assert any("LOOP packed" in row["text"] for row in sonde.open(run.name).rows(*VIEWS[2]))
    assert requests.count(f"/buildid/{ours}/debuginfo") == 1
    assert not any(idle in path for path in requests)
