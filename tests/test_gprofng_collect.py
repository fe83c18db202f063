"""`sonde collect app`, and gprofng's options on `sonde archive`."""
import shlex
import shutil

import pytest

from displaying import display, table
from harness import PROGRAMS, need


def collect(sonde, *words, status=0, **options):
    done = sonde.run("collect", "app", *words, **options)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("user", ["any", "user", "denied"])
def test_the_numbers_are_those_of_the_programs_clocks(sonde, build, user):
    done = collect(sonde, "-p", "hi", build("matrix_vector.c"), "0.2", user=user)
    run = sonde.open("test.1.er", done)
    assert set(done.stdout.split()[::3]) == {"truth"}
    rows = table(sonde, "-functions", "-threads", "test.1.er")
    assert rows["fill"][2] == run.about(run.truth["fill"])
    assert rows["drive"][2] == run.about(run.truth["worker1"] + run.truth["worker2"])
    for worker in 1, 2:
        assert rows[f"Process 1, Thread {worker + 1}"][0] == run.about(run.truth[f"worker{worker}"])


@pytest.mark.computing
def test_experiments_are_numbered_and_replaced_only_on_request(sonde):
    collect(sonde, "sh", "-c", "exit 3", status=3)
    collect(sonde, "true")
    assert sorted(path.name for path in sonde.directory.iterdir()) == ["test.1.er", "test.2.er"]
    assert "-O" in collect(sonde, "-o", "test.1.er", "true", status=125).stderr
    collect(sonde, "-O", "test.1.er", "-C", "first", "-C", "second\x1b[2J", "true")
    assert sonde.open("test.1.er").summary["comments"] == "first\nsecond\x1b[2J"
    assert "Notes:\nfirst\nsecond\\x1b[2J\n" in display(sonde, "-header", "test.1.er").stdout
    collect(sonde, "./absent", status=127)


TRANSLATIONS = {
    "": "-F 100 --keep all",
    "-p off": "-F 1 --keep all",
    "-p on -a off": "-F 100 --keep none",
    "-p lo -a src": "-F 10 --keep none",
    "-p hi -a usedldobjects": "-F 1000 --keep all",
    "-p high -a on": "-F 1000 --keep all",
    "-p 5": "-F 200 --keep all",
    "-p 500u -S off -H off -i off -s off -F on -j on": "-F 2000 --keep all",
    "-h lo": "-F 100 -e cycles@10Hz -e instructions@10Hz -e cache-misses@10Hz --keep all",
    "-h on": "-F 100 -e cycles@100Hz -e instructions@100Hz -e cache-misses@100Hz --keep all",
    "-h hi": "-F 100 -e cycles@1000Hz -e instructions@1000Hz -e cache-misses@1000Hz --keep all",
    "-h auto -p lo": "-F 10 -e cycles -e instructions -e cache-misses --keep all",
    "-h cycles,,insts,,llm": "-F 100 -e cycles -e instructions -e cache-misses --keep all",
    "-h br_msp~system=0,5003 -h br_ins,hi,": "-F 100 -e branch-misses:u@5003 -e branches@1000Hz"
    " --keep all",
    "-p off -h cycles": "-F 1 -e cycles@100Hz --keep all",
    "-t 30": "--duration 30 -F 100 --keep all",
    "-t 1-3m": "--delay 60 --duration 120 -F 100 --keep all",
    "-t 10-0": "--delay 10 -F 100 --keep all",
    "-y USR1": "--toggle USR1 --paused -F 100 --keep all",
    "-y SIGUSR2,r": "--toggle SIGUSR2 -F 100 --keep all",
    "-j off": "--no-java -F 100 --keep all",
    "-F off": "--no-descendants -F 100 --keep all",
    "-F =cc1 -o a.er": "--descendants cc1 -o a.er -F 100 --keep all",
}


@pytest.mark.computing
@pytest.mark.parametrize("options", TRANSLATIONS)
def test_a_dry_run_gives_the_translation_and_runs_nothing(sonde, options):
    done = collect(sonde, "-n", *options.split(), "touch", "a b", "-p")
    words = ["sonde", "record", *TRANSLATIONS[options].split(), "--", "touch", "a b", "-p"]
    assert shlex.split(done.stdout.splitlines()[-1]) == words
    assert not list(sonde.directory.iterdir())


@pytest.mark.computing
@pytest.mark.parametrize(
    "words, command",
    [
        (["-J", "-Xmx1g -ea", "app.jar", "x"], "java -Xmx1g -ea -jar app.jar x"),
        (["-j", "/usr", "out/Main.class"], "/usr/bin/java -cp out/ Main"),
        (["-J", "-ea", "java", "Main"], "java -ea Main"),
    ],
)
def test_java_targets_get_a_jvm(sonde, words, command):
    assert collect(sonde, "-n", *words).stdout.endswith(f" -- {command}\n")


@pytest.mark.computing
@pytest.mark.parametrize(
    "options, named",
    [
        ("-H on", "-H is not supported"),
        ("-i on", "-i is not supported"),
        ("-s on", "--locks"),
        ("-S 5", "-S is not supported"),
        ("-l USR1", "-l is not supported"),
        ("-L 100", "'-L'"),
        ("-p fast", "'fast'"),
        ("-p 0", "'0'"),
        ("-t 5-2", "'5-2'"),
        ("-t 2h", "'2h'"),
        ("-y USR1,x", "USR1,r"),
        ("-y KILL", "KILL"),
        ("-F maybe", "'maybe'"),
        ("-F =(", "--descendants '('"),
        ("-a all", "'all'"),
        ("-h cycles,insts", "cycles,,insts"),
        ("-h cycles~umask=1", "~umask=1"),
        ("-h cycels", "cycles"),
        ("-j /nowhere", "'/nowhere'"),
        ("-J -ea", "-J is for Java"),
        ("-C x " * 11, "-C"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(sonde, options, named):
    assert named in collect(sonde, *options.split(), "touch", "ran", status=2).stderr
    assert not list(sonde.directory.iterdir())


@pytest.mark.computing
def test_counters_are_listed(sonde):
    assert {"cycles", "insts", "llm", "br_msp", "br_ins"} <= set(
        collect(sonde, "-h").stdout.split()
    )


def test_a_counter_follows_its_own_rate(sonde, build):
    sonde.require_sampler("any", "perf")
    sizes = {}
    for rate in "lo", "hi":
        words = "-o", rate, "-p", "off", "-h", f"task-clock,{rate}", build("matrix_vector.c"), "0.1"
        run = sonde.open(rate, collect(sonde, *words))
        sizes[rate] = run.summary["task-clock.samples"]
        assert sizes[rate] == pytest.approx(
            run.summary["task-clock"] / 1e9 * {"lo": 10, "hi": 1000}[rate], rel=0.5, abs=6
        )
        assert "Total CPU" not in display(sonde, "-functions", rate).stdout


@pytest.mark.parametrize("linking", [[], ["-static"]])
@pytest.mark.parametrize("following, count", [("on", 2), ("off", 1), ("=^proc", 2), ("=other", 1)])
def test_a_fork_is_followed_on_request(sonde, build, linking, following, count):
    if linking:
        sonde.require_sampler("any", "external")
    collect(sonde, "-F", following, build("processes.c", *linking), "forks")
    assert sonde.open("test.1.er").summary["processes"] == count


def test_descendants_are_chosen_by_name(sonde):
    collect(sonde, "-F", "=^sort$", "sh", "-c", "cat /dev/null; sort /dev/null; true")
    assert [row["name"] for row in sonde.open("test.1.er").rows("processes")] == ["sh", "sort"]


def test_a_signal_resumes(sonde, build, prefix):
    program = build("parts.c", f"-I{prefix}/include")
    run = sonde.open(
        "test.1.er", collect(sonde, "-p", "hi", "-y", "USR1", program, "toggles_itself")
    )
    assert run.total("work") == run.about(run.truth["work"])
    assert run.total("left_out") == run.about(0)


def test_a_duration_ends_the_recording_and_not_the_program(sonde, build):
    run = sonde.open("test.1.er", collect(sonde, "-t", "0.1", build("matrix_vector.c"), "0.3"))
    assert run.truth["worker2"] >= 0.6 and run.total("drive") == 0


def kinds(experiment):
    names = [path.name for path in experiment.glob("binaries/*")]
    sources = sum(name.endswith(".source") for name in names)
    return sources, sum("." not in name for name in names)


@pytest.fixture
def app(sonde):
    """A program with its source, which the test may move."""
    shutil.copy(PROGRAMS / "matrix_vector.c", sonde.directory / "app.c")
    assert not sonde.run(*"-O2 -g -pthread app.c -o app".split(), program=need("gcc")).returncode
    return "./app", "0.03"


def archive(sonde, *words, status=0):
    done = sonde.run("archive", *words)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.computing
@pytest.mark.parametrize("by", ["collect", "archive"])
@pytest.mark.parametrize("what", ["off", "on", "ldobjects", "usedldobjects", "src", "usedsrc"])
def test_archiving_copies_what_was_asked_for(sonde, app, by, what):
    collect(sonde, "-p", "hi", "-a", what if by == "collect" else "off", *app)
    if by == "archive":
        assert archive(sonde, "-q", "-a", what, "test.1.er") == ""
    for name in "app.c", "app":
        (sonde.directory / name).rename(sonde.directory / f"gone.{name}")
        done = sonde.run("display", "text", "-functions", "-source", "fill", "test.1.er")
        if name == "app.c":
            assert ("the hot line" in done.stdout) == (what == "on" or "src" in what)
        else:
            assert ("multiply_rows" in done.stdout) == (what == "on" or "objects" in what)


@pytest.mark.computing
def test_archive_chooses_by_path_and_by_process(sonde, app):
    collect(sonde, "-p", "hi", "-a", "off", "sh", "-c", f"{shlex.join(app)}; true")
    experiment = sonde.directory / "test.1.er"
    before = kinds(experiment)
    archive(sonde, "-n", "-m", "/app", "test.1.er")
    assert kinds(experiment) == before
    archive(sonde, "-m", r"/app\.c$", "test.1.er")
    assert kinds(experiment) == (1, before[1])
    archive(sonde, "-m", "/app$", "--verbose", "off", "test.1.er")
    assert kinds(experiment) == (1, before[1] + 1)
    assert "-m cannot be '('" in archive(sonde, "-m", "(", "test.1.er", status=2)
    assert "'-s'" in archive(sonde, "-s", "all", "test.1.er", status=2)


@pytest.mark.computing
def test_archive_replaces_damaged_copies_when_forced(sonde, app):
    collect(sonde, "-p", "hi", "-a", "src", *app)
    archive(sonde, "-m", "/app", "test.1.er")
    originals = [(sonde.directory / name).read_bytes() for name in ("app", "app.c")]
    copies = {
        path: path.read_bytes()
        for path in (sonde.directory / "test.1.er/binaries").iterdir()
        if path.read_bytes() in originals
    }
    assert len(copies) == 2
    for path in copies:
        path.write_text("damaged\n")
    archive(sonde, "-F", "-m", "/app", "test.1.er")
    assert {path: path.read_bytes() for path in copies} == copies


@pytest.mark.computing
def test_experiments_share_a_common_archive(sonde, app):
    for name in "a.er", "b.er":
        collect(sonde, "-o", name, "-p", "hi", *app)
        archive(sonde, "-d", "common", "-m", "/app", name)
    assert kinds(sonde.directory / "common") == (1, 1)
    for name in "app", "app.c":
        (sonde.directory / name).unlink()
    for name in "a.er", "b.er":
        assert sum(path.is_symlink() for path in sonde.directory.glob(f"{name}/binaries/*")) == 2
        assert "the hot line" in display(sonde, "-source", "fill", name).stdout
