"""An experiment reports the same away from its machine, and debug files may come from a server."""
import ctypes.util
import http.server
import os
import shutil
import subprocess
import threading
from functools import partial

import pytest

from harness import BUILD, PROGRAMS, need

pytestmark = pytest.mark.computing

SEPARATE = "objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app"
SHARED = f"cp app twin && dwz -m common -r app twin && {SEPARATE}"
VIEWS = [["tree"], ["lines"], *([view, "--function", "scale_row"] for view in ("source", "asm"))]


@pytest.fixture
def sonde(sonde):
    sonde.report_options = []
    return sonde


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
