"""Each mistake gets one line with its cause and remedy, its exit status, and changes nothing."""
import shlex
import shutil

import pytest

MISTAKES = [
    ("record missing", 127, "not found; check its name and PATH"),
    ("record ./missing", 127, "not found"),
    ("record A=1 ./here", 127, "set a variable before"),
    ("record './here 5'", 127, "outside the quotes"),
    ("record -g ./here", 2, "always recorded"),
    ("report --json old", 2, "write '--format json'"),
    ("report old tree", 2, "write 'sonde report tree EXPERIMENT'"),
    ("report source leaf", 1, "with --function"),
    ("record here", 127, "write ./here"),
    ("record ./text", 126, "chmod +x"),
    ("record ./folder", 126, "it is a directory"),
    ("record ./junk", 126, "Exec format error"),
    ("record ./crlf", 127, "interpreter"),
    ("record -O old ./junk", 126, "Exec format error"),
    ("record -O old missing", 127, "not found"),
    ("record -o old ./here", 125, "replace it with -O"),
    ("record -O folder ./here", 125, "is not an experiment"),
    ("record -O text ./here", 125, "is not an experiment"),
    ("record -o no/such/place ./here", 125, "choose another place"),
    ("record -o a -O b ./here", 2, "give one of them"),
    ("record", 2, "no program"),
    ("record -F 0 ./here", 2, "whole number"),
    ("record -F 1k ./here", 2, "whole number"),
    ("record -F", 2, "needs a value"),
    ("record -f 99 ./here", 2, "did you mean '-F'"),
    ("record --quite ./here", 2, "did you mean '--quiet'"),
    ("record -output x ./here", 2, "did you mean '--output'"),
    ("record --sampler timr ./here", 2, "did you mean 'timer'"),
    ("record --only ( ./here", 2, "regular expression"),
    ("record --delay soon ./here", 2, "number of seconds"),
    ("record --delay -1 ./here", 2, "number of seconds"),
    ("record --duration 0 ./here", 2, "positive number of seconds"),
    ("record --duration nan ./here", 2, "positive number of seconds"),
    ("record --duration 1,5 ./here", 2, "such as 2.5"),
    ("record --toggle USR3 ./here", 2, "'kill -l' lists"),
    ("record --toggle 33 ./here", 2, "'kill -l' lists"),
    ("record --toggle sigkill ./here", 2, "take USR1 or USR2"),
    ("record --pid me", 2, "whole number"),
    ("record --pid 99999999999", 125, "there is no process"),
    ("record --pid 99999999 ./here", 2, "give one of them"),
    ("record --pid 99999999 --sampler timer", 2, "only the external sampler"),
    ("record --pid 99999999 --paused", 2, "add --toggle"),
    ("recrod ./here", 2, "did you mean 'record'"),
    ("./here", 2, "write 'sonde record ./here'"),
    ("tree", 2, "write 'sonde report tree'"),
    ("help reprot", 2, "did you mean 'report'"),
    ("--verison", 2, "did you mean '--version'"),
    ("report fucntions old", 2, "did you mean 'functions'"),
    ("report zzz old", 2, "choose from summary"),
    ("report functions --colums function old", 2, "did you mean '--columns'"),
    ("report functions --columns function,cpu.slef old", 2, "did you mean 'cpu.self'"),
    ("report functions --sort nothing old", 2, "choose from function"),
    ("report functions --format xml old", 2, "choose from text, csv, json"),
    ("report functions --metric cpuu old", 2, "did you mean 'cpu'"),
    ("report functions -n -1 old", 2, "whole number"),
    ("report functions --bottom-up old", 2, "report tree --bottom-up"),
    ("report callers --function via_ old", 2, "7 functions match"),
    ("report callers --function laef old", 1, "did you mean 'leaf'"),
    ("report asm --syntax masm old", 2, "choose from att, intel"),
    ("report loops --blocks strict old", 2, "report blocks --blocks"),
    ("report source --source-map /a old", 2, "write OLD=NEW"),
    ("record --keep some ./here", 2, "did you mean 'none'"),
    ("report folder", 1, "is not an experiment"),
    ("report functions text", 1, "is not an experiment"),
    ("report gone.sonde", 1, "does not exist"),
    ("report newer", 1, "use a newer Sonde"),
    ("export old", 2, "--format folded"),
    ("export --format folde old", 2, "did you mean 'folded'"),
    ("export --format folded -o text old", 1, "replace it with -O"),
    ("export --format folded -O text folder", 1, "is not an experiment"),
    ("export --format folded -o no/such/place old", 1, "cannot write"),
    ("doctor now", 2, "write 'sonde doctor'"),
]


def snapshot(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def assert_one_line(done, status, message):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert done.stderr.startswith("sonde: ") and done.stderr.count("\n") == 1
    assert message in done.stderr


@pytest.fixture
def scene(sonde, stacks_run):
    for name in ("old", "newer"):
        shutil.copytree(stacks_run.path, sonde.directory / name)
    (sonde.directory / "newer/sonde-experiment").write_text("sonde experiment format 2\n")
    (sonde.directory / "folder").mkdir()
    (sonde.directory / "folder/data").write_text("precious")
    (sonde.directory / "text").write_text("precious")
    for name, content in {
        "here": b"#!/bin/sh\ntouch ran\n",
        "junk": b"\1\0\2",
        "crlf": b"#!/bin/sh\r\n",
    }.items():
        (sonde.directory / name).write_bytes(content)
        (sonde.directory / name).chmod(0o755)
    return sonde


@pytest.mark.parametrize("command, status, message", MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistake(scene, command, status, message):
    before = snapshot(scene.directory)
    assert_one_line(scene.run(*shlex.split(command)), status, message)
    assert snapshot(scene.directory) == before


def test_an_unwritable_directory(scene):
    scene.directory.chmod(0o555)
    done = scene.run("record", "./here", user="user")
    scene.directory.chmod(0o755)
    assert_one_line(done, 125, "Permission denied; choose another place")


@pytest.mark.parametrize("sampler", ["sigtrap", "perf"])
def test_a_forced_sampler_fails_before_the_program_starts(scene, sampler):
    before = snapshot(scene.directory)
    assert_one_line(
        scene.run("record", "--sampler", sampler, "./here", user="denied"), 125, "cannot be used"
    )
    assert snapshot(scene.directory) == before


def test_no_experiment_here(sonde):
    assert_one_line(sonde.run("report"), 1, "sonde record PROGRAM")


def test_a_full_disk_under_a_report(scene):
    with open("/dev/full", "w") as full:
        done = scene.run("report", "functions", "old", stdout=full)
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize("command", "record report export inspect archive doctor help".split())
def test_help_has_examples(sonde, command):
    done = sonde.run(command, "--help")
    assert done.returncode == 0 and f"  sonde {command}" in done.stdout.partition("Examples:")[2]
    assert sonde.run("help", command).stdout == done.stdout
    assert command in sonde.run("--help").stdout
