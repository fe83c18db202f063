"""Code gets its own module's names, or a warning, whatever became of the module's file."""
import os
import random
import shutil
import stat
import struct
import subprocess

import pytest

from harness import BUILD, PROGRAMS
from trials import HIGH_RATE, assert_truths_hold, each_agent_setup, each_setup, unshare

NO_BUILD_ID = "-Wl,--build-id=none"
NO_COPIES = ["--keep", "none"]


def plugin(build, name, *flags):
    return build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *flags, name=f"{name}.so")


def names_in(run, module):
    return {row["function"] for row in run.rows("functions") if row["module"] == module}


def warnings_about(run, name):
    return [warning for warning in run.table("functions")["warnings"] if name in warning]


def kept_files(run):
    return [path.read_bytes() for path in run.path.glob("binaries/*")]


def script(name, first_address=None):
    start = [] if first_address is None else [f"-Wl,--defsym=FIRST_ADDRESS={first_address:#x}"]
    return [*start, f"-Wl,-T,{PROGRAMS / name}"]


LAYOUTS = {
    "at_zero": script("no_headers.ld", 0),
    "far_up": [*script("no_headers.ld", 0x7654000), "-Wl,--no-eh-frame-hdr"],
    "in_mid_page": [*script("no_headers.ld", 0x10800), NO_BUILD_ID],
    "one_segment": [*script("one_segment.ld"), "-Wl,--no-eh-frame-hdr"],
    "moved_up": ["-Wl,-Ttext-segment=0x20000000,-z,max-page-size=0x200000"],
}


@each_setup
def test_libraries_laid_out_by_linker_scripts(sonde, build, setup):
    libraries = [plugin(build, name, *flags) for name, flags in LAYOUTS.items()]
    run = sonde.record(build("plugin_host.c"), *libraries, setup=setup, rate=HIGH_RATE)
    assert set(run.truth) == set(LAYOUTS)
    assert_truths_hold(run)
    for name in LAYOUTS:
        assert {stack[-3:] for stack in run.stacks() if stack[-1] == name} == {
            ("main", "run", name)
        }
        assert next(row for row in run.rows("lines") if row["function"] == name)["line"], name


def test_such_a_library_that_is_loaded_with_the_program(sonde, build):
    library = plugin(build, "early", "-DAT_LOAD", *LAYOUTS["far_up"])
    assert_truths_hold(sonde.record(build("plugin_host.c", "-Wl,--no-as-needed", str(library))))


@each_setup
@pytest.mark.parametrize("link", [[], [NO_BUILD_ID]], ids=["build ID", "no build ID"])
def test_a_process_in_another_mount_namespace(sonde, build, link, setup):
    """Outside, the program's path holds another program, and the libraries' paths nothing."""
    files = [
        build("plugin_host.c", *link),
        plugin(build, "aaa", *link),
        plugin(build, "bbb", *link),
    ]
    (sonde.directory / "inside").mkdir()
    shutil.copy(build("processes.c"), sonde.directory / "inside/plugin_host")
    commands = """mount -t tmpfs none inside && cp "$@" inside && cd inside &&
        { ./plugin_host ./aaa.so & ./plugin_host ./bbb.so; wait; }"""
    words = [*unshare(sonde, setup, "--mount"), "sh", "-c", commands, "sh", *files]
    run = sonde.record(*words, setup=setup, rate=HIGH_RATE)
    assert set(run.truth) == {"aaa", "bbb"}
    assert_truths_hold(run)
    assert "main" in names_in(run, "plugin_host") and not warnings_about(run, "inside/")
    assert [kept_files(run).count(file.read_bytes()) for file in files] == [1, 1, 1]
    assert str(sonde.directory / "inside/aaa.so") in [row["path"] for row in run.rows("modules")]


@each_setup
def test_a_process_under_another_root(sonde, build, setup):
    """The new root has all that the old one has, and the program in its /mnt."""
    (sonde.directory / "root").mkdir()
    commands = 'mount --rbind / root && mount --bind "$0" root/mnt && exec chroot root /mnt/$1 work'
    program = build("processes.c")
    words = [*unshare(sonde, setup, "--mount"), "sh", "-c", commands, program.parent, program.name]
    path = {"PATH": os.environ["PATH"] + ":/usr/sbin"}
    assert_truths_hold(sonde.record(*words, setup=setup, rate=HIGH_RATE, env=path))


@each_agent_setup
def test_a_large_copy_is_not_the_programs_time(sonde, build, setup):
    large = shutil.copy(build("frames.c"), sonde.directory / "large")
    os.truncate(large, 200 << 20)
    run = sonde.record(*unshare(sonde, setup, "--mount"), large, setup=setup, rate=HIGH_RATE)
    shutil.rmtree(run.path / "binaries")
    assert_truths_hold(run)
    assert run.summary["skipped_samples"] < run.summary["samples"]


def test_no_file_is_copied_without_need(sonde, build):
    run = sonde.record(build("processes.c"), "work", options=NO_COPIES)
    assert build("processes.c").read_bytes() not in kept_files(run)
    assert run.size < 256 * 1024


@pytest.mark.parametrize("obstacle", ["ulimit -f 2048", "a small disk"])
def test_a_copy_that_does_not_fit_is_left_out(sonde, build, obstacle):
    large = sonde.directory / "large"
    large.write_bytes(build("processes.c").read_bytes() + bytes(8 << 20))
    large.chmod(0o755)
    for name in ("disk", "inside"):
        (sonde.directory / name).mkdir()
    size, limit = ("10m", ":") if obstacle == "a small disk" else ("64m", obstacle)
    inner = f"mount -t tmpfs none inside && cp large inside && {limit} && exec inside/large work"
    outer = f"""mount -t tmpfs -o size={size} none disk &&
        "$0" record -o disk/run unshare --mount sh -c '{inner}' && cp -r disk/run ."""
    program, *words = unshare(sonde, "any-auto", "--mount")
    done = sonde.run(*words, "sh", "-c", outer, sonde.path, program=program)
    assert done.returncode == 0, done.stderr
    run = sonde.open("run", done)
    assert run.summary["cpu"] >= run.truth["work"] and run.summary["lost_samples"] == 0
    assert len(warnings_about(run, "inside/large is gone")) == 1
    assert run.size < 4 << 20 and not list(run.path.glob("binaries/*.part"))


def damaged(original, damage):
    """A copy of an ELF file's bytes. The loader reads none of what is changed."""
    data = bytearray(original)
    table, count = struct.unpack_from("<Q", data, 0x28)[0], struct.unpack_from("<H", data, 0x3C)[0]
    sections = range(table, table + 64 * count, 64)
    symbols = next(at for at in sections if struct.unpack_from("<I", data, at + 4)[0] == 2)
    if damage == "cut":
        del data[table + 100 :]
    elif damage == "junk":
        data[table:] = random.Random(1).randbytes(len(data) - table)
    else:
        form, at, value = {
            "offset": ("<Q", 0x28, 1 << 50),
            "count": ("<H", 0x3C, 0xFEFF),
            "size": ("<Q", symbols + 32, 1 << 60),
            "link": ("<I", symbols + 40, 1),
        }[damage]
        struct.pack_into(form, data, at, value)
    return data


@each_setup
def test_damaged_section_headers_give_one_warning(sonde, build, setup):
    kinds = ["cut", "junk", "offset", "count", "size", "link"]
    for kind in kinds:
        program = sonde.directory / f"bad-{kind}"
        program.write_bytes(damaged(build("crowd.c").read_bytes(), kind))
        program.chmod(0o755)
    commands = "for each in bad-* bad-* bad-*; do ./$each together 1 0.03; done"
    run = sonde.record("sh", "-c", commands, setup=setup, rate=HIGH_RATE)
    for kind in kinds:
        (warning,) = warnings_about(run, f"bad-{kind}")
        assert "damaged section headers" in warning
        names = names_in(run, f"bad-{kind}")
        nameless = {name for name in names if "plt" not in name}
        assert {name.partition("+")[0] for name in nameless} == {f"bad-{kind}"}
        assert len(nameless) < 10, "a row a function, not an address"


def test_no_damage_to_section_headers_stops_a_report(sonde, build):
    program = shutil.copy(build("stubs.c", "-fno-builtin"), sonde.directory / "app")
    run = sonde.record("./app", options=NO_COPIES)
    whole, generator = program.read_bytes(), random.Random(1)
    table = struct.unpack_from("<Q", whole, 0x28)[0]
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(40):
            data[generator.randrange(table, len(data))] = generator.randrange(256)
        program.write_bytes(data)
        assert "app" in run.text("tree", "-n0", program=BUILD / "bin" / "sonde-sanitized")


@each_setup
def test_a_fifo_or_a_device_at_a_modules_path(sonde, build, setup):
    for name in ("fifo", "device"):
        shutil.copy(build("crowd.c"), sonde.directory / f"at-{name}")
    commands = """for each in at-* at-* at-*; do ./$each together 1 0.03; done
        rm -f at-*; mkfifo at-fifo; ln -s /dev/zero at-device"""
    run = sonde.record("sh", "-c", commands, setup=setup, rate=HIGH_RATE, options=NO_COPIES)
    assert stat.S_ISFIFO((sonde.directory / "at-fifo").stat().st_mode)
    for name in ("at-fifo", "at-device"):
        assert len(warnings_about(run, name)) == 1
        assert {function.partition("+")[0] for function in names_in(run, name)} == {name}
    assert "at-fifo" in run.text("lines")


@each_setup
def test_a_static_function_in_a_stripped_library(sonde, build, setup):
    original = plugin(build, "hidden", "-fno-toplevel-reorder", "-DAFTER_A_NEIGHBOUR")
    subprocess.run(["strip", "-o", sonde.directory / "lib.so", original], check=True)
    symbols = subprocess.check_output(["nm", "-n", original], text=True).split()
    place = symbols.index("hidden")
    assert symbols[place - 3] == "neighbour"
    run = sonde.record(build("plugin_host.c"), "./lib.so", setup=setup, rate=HIGH_RATE)
    run.truth = {f"lib.so+{int(symbols[place - 2], 16):#x}": run.truth["hidden"]}
    assert_truths_hold(run)
    assert not run.named("neighbour")


@each_setup
@pytest.mark.parametrize("change", ["mv -f new app", "rm -f app"])
def test_a_binary_that_changes_during_the_run(sonde, build, change, setup):
    """The library's constructor changes the file, so most likely before its first sample."""
    shutil.copy(plugin(build, "aaa", f'-DFIRST="{change}"'), sonde.directory / "app")
    shutil.copy(plugin(build, "bbb"), sonde.directory / "new")
    host = build("plugin_host.c")
    run = sonde.record(host, "./app", setup=setup, rate=HIGH_RATE, options=NO_COPIES)
    (warning,) = warnings_about(run, f"{sonde.directory}/app ")
    assert ("has changed" if "new" in change else "is gone") in warning
    assert {name.partition("+")[0] for name in names_in(run, "app")} == {"app"}


@each_setup
@pytest.mark.parametrize("change", ["mv -f new app", "rm -f app"])
def test_a_copy_is_never_taken_from_the_wrong_file(sonde, build, change, setup):
    shutil.copy(plugin(build, "aaa", f'-DFIRST="{change}"'), sonde.directory / "app")
    shutil.copy(plugin(build, "bbb"), sonde.directory / "new")
    run = sonde.record(build("plugin_host.c"), "./app", setup=setup, rate=HIGH_RATE)
    assert not run.named("bbb")
    assert plugin(build, "bbb").read_bytes() not in kept_files(run)
    assert bool(run.named("aaa")) != bool(warnings_about(run, f"{sonde.directory}/app "))


def test_the_same_code_under_new_names_during_the_run(sonde, build):
    shutil.copy(plugin(build, "aaa", NO_BUILD_ID), sonde.directory / "app")
    commands = '"$0" ./app && objcopy --redefine-sym aaa=bbb app && sleep 0.05'
    run = sonde.record("sh", "-c", commands, build("plugin_host.c"), options=NO_COPIES)
    assert warnings_about(run, "app was written after the recording began")


def test_one_build_at_two_paths_needs_only_one(sonde, build):
    for place in ("first", "second"):
        (sonde.directory / place).mkdir()
        shutil.copy(build("processes.c"), sonde.directory / place / "app")
    commands = "first/app work; second/app work; rm first/app"
    assert_truths_hold(sonde.record("sh", "-c", commands, options=NO_COPIES))


def test_paths_that_look_as_the_kernel_marks_others(sonde, build):
    names = {"aaa": r"./new\012line.so", "bbb": "./lib.so (deleted)"}
    for function, name in names.items():
        shutil.copy(plugin(build, function), sonde.directory / name)
    assert_truths_hold(sonde.record(build("plugin_host.c"), *names.values()))
