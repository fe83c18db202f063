"""The cache saves time and never changes an answer."""
import os
import shutil
import subprocess

import pytest

from harness import BUILD

pytestmark = pytest.mark.computing


@pytest.fixture
def cache(sonde, build, monkeypatch):
    shutil.copy(build("nests.c"), sonde.directory / "app")
    monkeypatch.delenv("SONDE_CACHE_SIZE")
    monkeypatch.setenv("SONDE_CACHE_DIR", str(sonde.directory / "moved/cache"))
    return sonde.directory / "moved/cache"


def shown(sonde, *words, **options):
    done = sonde.run(*words, "--format", "json", program=BUILD / "bin/sonde-sanitized", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def uncached(sonde, *words, **options):
    return shown(sonde, *words, env={"SONDE_CACHE_SIZE": "0"}, **options)


def entries(cache):
    """Writing an entry again gives it another inode."""
    return {path.name: path.stat().st_ino for path in cache.glob("*")}


@pytest.mark.parametrize("view", ["functions", "loops", "source --function dependent"])
def test_an_entry_is_written_once_and_gives_the_same(sonde, cache, view):
    words = ["inspect", *view.split(), "app"]
    expected = uncached(sonde, *words)
    assert not cache.exists()
    assert shown(sonde, *words) == expected
    written = entries(cache)
    notes = subprocess.check_output(["readelf", "-n", sonde.directory / "app"], text=True)
    assert [f"Build ID: {name.split('-')[0]}\n" in notes for name in written] == [True]
    assert shown(sonde, *words) == expected and entries(cache) == written


def test_one_build_id_with_and_without_debug_information(sonde, cache):
    with_lines = shown(sonde, "inspect", "loops", "app")
    subprocess.run(["strip", sonde.directory / "app"], check=True)
    stripped = shown(sonde, "inspect", "loops", "app")
    assert with_lines != stripped == uncached(sonde, "inspect", "loops", "app")


def test_a_damaged_entry_is_replaced(sonde, cache):
    expected = shown(sonde, "inspect", "loops", "app")
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-9], whole.replace(b"dependent", b"different")):
        entry.write_bytes(damaged)
        assert shown(sonde, "inspect", "loops", "app") == expected
        assert entry.stat().st_size == len(whole) and b"different" not in entry.read_bytes()


def test_the_cap_removes_what_was_used_longest_ago_and_nothing_else(sonde, cache, monkeypatch):
    def use(name):
        before = set(entries(cache))
        shutil.copy(sonde.directory / "app", sonde.directory / name)
        shown(sonde, "inspect", "loops", name)
        return set(entries(cache)) - before

    first, second = use("one"), use("two")
    size = sum(path.stat().st_size for path in cache.iterdir())
    monkeypatch.setenv("SONDE_CACHE_SIZE", str(size * 5 // 4))
    (cache / "notes.txt").write_bytes(bytes(size))
    os.utime(cache / "notes.txt", (0, 0))
    assert second and not use("one")
    third = use("six")
    assert third and set(entries(cache)) == first | third | {"notes.txt"}


def test_where_it_goes_by_default(sonde, cache, monkeypatch):
    monkeypatch.delenv("SONDE_CACHE_DIR")
    home = sonde.directory / "home"
    for common, expected in ((str(home / "common"), "common/sonde"), ("", ".cache/sonde")):
        shown(sonde, "inspect", "loops", "app", env={"HOME": str(home), "XDG_CACHE_HOME": common})
        assert len(entries(home / expected)) == 1
    shown(sonde, "inspect", "loops", "app", env={"HOME": "/dev/null", "XDG_CACHE_HOME": ""})


def test_bad_settings(sonde, cache):
    done = sonde.run("inspect", "loops", "app", env={"SONDE_CACHE_DIR": "app/cache"})
    assert done.returncode == 0 and "dependent" in done.stdout
    assert "cannot write to the cache in app/cache" in done.stderr
    done = sonde.run("inspect", "loops", "app", env={"SONDE_CACHE_SIZE": "lots"})
    assert done.returncode == 2 and "SONDE_CACHE_SIZE" in done.stderr


def test_a_report_on_much_dwarf_is_the_same_alone_in_parallel_and_cached(sonde, cache, build):
    """The C++ runtime supplies many sampled addresses, and one vast structure the DWARF."""
    members = "".join(f"char m{number:x};" for number in range(400_000))
    (sonde.directory / "vast.c").write_text(f"struct {{ {members} }} vast;")
    subprocess.run(["gcc", "-g", "-c", "vast.c"], cwd=sonde.directory, check=True)
    flags = [str(sonde.directory / "vast.o"), "-static-libstdc++", "-static-libgcc"]
    run = sonde.record(build("templates.cpp", *flags), rate=5000)
    words = ["report", "tree", run.name]
    one = {min(os.sched_getaffinity(0))}
    expected = uncached(sonde, *words, preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert shown(sonde, *words) == expected and '"inline"' in expected
    written = entries(cache)
    assert shown(sonde, *words) == expected and entries(cache) == written != {}
