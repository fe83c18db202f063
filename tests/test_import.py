"""`sonde import` on other tools' files, whole and broken."""
import gzip
import json
import resource
import shutil

import pytest

from exchanging import by_function, export, folded, go, import_bytes, import_file, message
from exchanging import pprof_functions
from format_reader import DataFile
from harness import PROGRAMS, ROOT
from viewing import data_of, serve

pytestmark = [pytest.mark.computing, pytest.mark.usefixtures("with_inlining")]

FIXTURE = ROOT / "tests" / "fixtures" / "version1-imported.sonde"
LINES = ["main;f(int, char const*);größe 3000", "main;worker 1;g 200", "main 10"]
TEXT = "\n".join(LINES) + "\n"
COLLAPSED = b"""java;start_thread;demo/Main.run_[j];demo/Main.step_[i] 60
java;start_thread;read;entry_SYSCALL_64_[k];vfs_read_[k] 30
swapper_[k];do_idle_[k] 10
"""


def pprof_file(types=((b"cpu", b"milliseconds"),), samples=(([1], [5], {}),), more=()):
    """Location 1 is `leaf` inlined into `main`, and location 2 has only an address."""
    strings = [b""]

    def index(string):
        strings.extend([string] * (string not in strings))
        return strings.index(string)

    def label(key, value):
        return message((1, index(key)), (3, value) if isinstance(value, int) else (2, index(value)))

    fields = [(1, message((1, index(name)), (2, index(unit)))) for name, unit in types]
    for locations, values, labels in samples:
        parts = [(1, each) for each in locations] + [(2, each) for each in values]
        fields.append((2, message(*parts, *((3, label(*pair)) for pair in labels.items()))))
    fields += [
        (3, message((1, 7), (2, 0x5000), (4, 0x1000), (5, index(b"/opt/app")))),
        (4, message((1, 1), (2, 7), (4, message((1, 1), (2, 4))), (4, message((1, 2), (2, 9))))),
        (4, message((1, 2), (2, 7), (3, 0x5234))),
        (5, message((1, 1), (3, index(b"_Z4leafi")), (4, index(b"/src/a.cpp")))),
        (5, message((1, 2), (2, index(b"main")), (4, index(b"/src/a.cpp")))),
        *((field, value(index) if callable(value) else value) for field, value in more),
    ]
    return message(*fields, *((6, string) for string in strings))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        TEXT.rstrip().encode(),
        ("\n \t\n# made on day 3\n" + TEXT.replace("\n", " \t\n\n")).encode(),
        "".join("  {}\t {}\n".format(*line.rsplit(" ", 1)) for line in LINES).encode(),
        b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
        b"".join(gzip.compress(f"{line}\n".encode(), mtime=0) for line in LINES),
        TEXT.replace("3000", "3e+03").replace("main 10", "main; 4.0\nmain 6\nidle 0").encode(),
    ],
    ids=range(10),
)
def test_folded_stacks_as_people_save_them(sonde, content):
    assert folded(import_bytes(sonde, content)) == sorted(LINES)


def test_standard_input_and_the_default_name(sonde):
    assert sonde.run("import", "-", input=TEXT).returncode == 0
    assert folded(sonde.open("import.1.sonde")) == sorted(LINES)


def test_the_marks_of_the_flame_graph_scripts(sonde):
    run = import_bytes(sonde, COLLAPSED, "--rate", "100")
    kinds = {row["function"]: row["kind"] for row in run.rows("tree")}
    names = ["read", "demo/Main.run", "demo/Main.step", "vfs_read"]
    assert [kinds[name] for name in names] == ["call", "java", "inline", "kernel"]
    assert [run.summary[name] for name in ("cpu", "kernel", "samples")] == [1, 0.4, 100]
    assert folded(run, "--no-inline", "--no-kernel") == [
        "<unknown code> 100000",
        "java;start_thread;demo/Main.run 600000",
        "java;start_thread;read 300000",
    ]
    assert {"name": "samples", "value": 30} in run.rows("summary", "--focus", "vfs")


@pytest.mark.parametrize(
    "weight, options, facts",
    [
        (b"1.5", [], {"cpu": 1.5e-6, "samples": None, "kernel": None, "wall": None}),
        (b"2.25", ["--unit", "ms"], {"cpu": 2.25e-3, "samples": None, "share_error": None}),
        (b"7", ["--unit", "samples"], {"cpu": None, "samples": 7, "complete_stacks": None}),
        (b"7.5", ["--rate", "10"], {"cpu": 0.75, "samples": None}),
        (b"7", ["--unit", "s", "--metric", "blocked"], {"blocked": 7, "blocked.samples": None}),
        (b"4611686018427387903", ["--unit", "bytes"], {"bytes": 2**62 - 1, "cpu": None}),
    ],
)
def test_only_what_the_file_gives_is_known(sonde, weight, options, facts):
    run = import_bytes(sonde, b"main;f " + weight, *options)
    assert {name: run.summary[name] for name in facts} == facts
    assert "100.0%" in run.text("functions")  # of a metric that it has


def test_significance_needs_sample_counts(sonde):
    def compare(*options):
        old = import_bytes(sonde, b"main;a 1000\nmain;b 1000", *options)
        new = import_bytes(sonde, b"main;b 1010\nmain;a 2000\nmain;c 500", *options)
        rows = new.rows("functions", "--baseline", old.name)
        gate = sonde.run("report", "--baseline", old.name, "--fail-above", "10", new.name)
        return {row["function"]: row for row in rows}, gate

    rows, gate = compare("--unit", "samples")
    assert [rows[name]["samples.self.delta"] for name in "abc"] == [1000, 10, 500]
    assert [rows[name]["significant"] for name in "abc"] == [True, False, True]
    assert gate.returncode == 3
    rows, gate = compare()
    assert rows["a"]["cpu.self.ratio"] == 2 and rows["a"]["significant"] is None
    assert gate.returncode == 1 and "how many samples" in gate.stderr
    assert "not tested" in gate.stdout


def test_a_deep_stack_and_a_long_name(sonde):
    line = ";".join(["x" * 200_000, *(f"f{i % 700}" for i in range(20_000))]) + " 5"
    assert folded(import_bytes(sonde, line.encode())) == [line]


@pytest.fixture(scope="module")
def go_profiles(new_sonde):
    directory = new_sonde().directory
    go(directory, "run", PROGRAMS / "profiled.go")
    return directory


def test_the_cpu_profile_of_a_go_program(sonde, go_profiles):
    path = go_profiles / "cpu.pprof"
    run = import_file(sonde, path)
    assert by_function(run, "cpu") == pprof_functions(path)[1]
    assert run.summary["samples"] == pprof_functions(path, "-sample_index=0", unit="count")[0] > 0
    assert [row["kind"] for row in run.rows("tree") if row["function"] == "main.step"] == ["inline"]
    assert any("1.0000001" in row["text"] for row in run.rows("source", "--function", "main.step"))
    assert "'phase'" in run.done.stderr


def test_the_heap_profile_of_a_go_program(sonde, go_profiles):
    path = go_profiles / "heap.pprof"
    run = import_file(sonde, path)
    again = export(sonde, "pprof", run.name)
    for metric, unit in ("alloc_objects", "count"), ("inuse_space", "B"):
        total, functions = pprof_functions(path, f"-sample_index={metric}", unit=unit)
        assert (run.summary[metric], by_function(run, metric)) == (total, functions)
        assert pprof_functions(again, f"-sample_index={metric}", unit=unit) == (total, functions)
    assert run.summary["cpu"] is None and run.summary["samples"] is None
    assert "inuse_space.self" in run.text("functions")


def test_pprof_as_other_tools_write_it(sonde):
    samples = [
        ([2, 1], [3], {b"thread": b"reader", b"rank": b"5", b"pid": 40}),
        ([1], [4], {b"thread id": b"42", b"rank": 2, b"pid": 41}),
        ([], [1], {b"thread": b"writer", b"rank": b"5", b"pid": 40}),
    ]
    period = [(11, lambda index: message((1, index(b"cpu")), (2, index(b"us")))), (12, 100)]
    run = import_bytes(sonde, pprof_file([(b"samples", b"count")], samples, period))
    assert folded(run) == [
        "<unknown code> 100",
        "main;leaf(int) 400",
        "main;leaf(int);app+0x1234 300",
    ]
    threads = run.rows("threads")
    assert [(row["rank"], row["tid"], row["name"], row["samples"]) for row in threads] == [
        (2, 42, "input", 4),
        (5, None, "reader", 3),
        (5, None, "writer", 1),
    ]
    assert "addresses without names" in run.done.stderr


def test_metrics_whose_names_are_taken(sonde):
    types = [(b"cpu", b"cycles"), (b"wall", b"seconds"), (b"a b", b""), (b"a b", b"")]
    summary = import_bytes(sonde, pprof_file(types, [([1], [1, 2, 3, 4], {})])).summary
    names = ["cpu_cycles", "wall_time", "a_b_count", "a_b"]
    assert [summary[name] for name in names] == [1, 2, 3, 4]


GOOD = pprof_file()
BAD = {
    "input:2: the line ends in 'main;b'": b"main;a 1\r\nmain;b\r\n",
    "input:3: the line ends in '1,5'": b"main;a 1\n\nmain;b 1,5",
    "input:1: the line ends in 'nan'": b"main nan",
    "convert the file to folded stacks or pprof": b'{"traceEvents": []}',
    "input:1: the weight -3 is negative": b"main -3",
    "input:1: the weight 99999999999999999999 is too large": b"main 99999999999999999999",
    "input:101: a NUL byte": b"main 1\n" * 100 + b"ma\0in 1",
    "add up to over 2^62": b"main 4000000000000000\n" * 2,
    "a name of over 256 KiB": b"x" * 300_000 + b" 1",
    "no stack with a weight": b"",
    "save it as UTF-8": TEXT.encode("utf-16")[:-1],
    "cut short or damaged, as its gzip data shows": gzip.compress(GOOD)[:-5],
    "holds over 1 GiB": gzip.compress(bytes(1 << 22)) * 257,
    "a message is cut short": GOOD[:-2],
    "a string is missing": GOOD[: -len(b"..main")],
    "a location is missing": pprof_file(samples=[([3], [5], {})]),
    "one value of each type": pprof_file(samples=[([1], [5, 6], {})]),
    "has negative values": pprof_file(samples=[([1], [-5], {})]),
    "weights that add up": pprof_file(samples=[([1], [1 << 60], {})]),
    "the same ID": pprof_file(more=[(5, message((1, 2)))]),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_says_why_and_destroys_nothing(sonde, cause):
    earlier = import_bytes(sonde, TEXT.encode())
    (sonde.directory / "input").write_bytes(BAD[cause])
    done = sonde.run("import", "-O", earlier.name, "input")
    assert done.returncode == 1 and cause in done.stderr
    assert done.stderr.count("\n") == 1 and "; " in done.stderr
    assert folded(earlier) == sorted(LINES)


def test_a_failed_write_leaves_nothing_and_destroys_nothing(sonde):
    earlier = import_bytes(sonde, TEXT.encode())
    (sonde.directory / "large").write_text("".join(f"main;f{i} 1\n" for i in range(5000)))
    for target in ["-o", "new.sonde"], ["-O", earlier.name]:
        done = sonde.run(
            "import",
            *target,
            "large",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        )
        assert done.returncode == 1 and "File too large" in done.stderr
    assert not (sonde.directory / "new.sonde").exists()
    assert folded(earlier) == sorted(LINES)


def test_only_an_experiment_is_replaced_and_only_when_asked(sonde):
    earlier = import_bytes(sonde, b"old 1")
    (sonde.directory / "input").write_text(TEXT)
    assert "exists already" in sonde.run("import", "-o", earlier.name, "input").stderr
    assert "not an experiment" in sonde.run("import", "-O", "input", "input").stderr
    assert folded(earlier) == ["old 1"]
    assert sonde.run("import", "-O", earlier.name, "input").returncode == 0
    assert folded(earlier) == sorted(LINES)


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("", 2, "takes one file"),
        ("missing", 1, "cannot read missing"),
        (".", 1, "Is a directory"),
        ("--unit sample good", 2, "'samples'"),
        ("--rate 0 good", 2, "--rate cannot be"),
        ("--rate 99 --unit ms good", 2, "give one of them"),
        ("--unit ms good", 2, "names its own"),
        ("--format folded good", 1, "good:2:"),
    ],
)
def test_wrong_calls(sonde, words, status, cause):
    (sonde.directory / "good").write_bytes(GOOD)
    done = sonde.run("import", *words.split())
    assert done.returncode == status and cause in done.stderr
    assert [path.name for path in sonde.directory.iterdir()] == ["good"]


def test_what_an_import_lacks_is_explained(sonde):
    run = sonde.open(str(FIXTURE))
    for view in "asm", "blocks", "loops", "flops", "mpi", "omp":
        assert not run.rows(view) and "import" in " ".join(run.table(view)["warnings"])
    for words in "report --time 0:1", "report --cpu 0", "export --format chrome":
        done = sonde.run(*words.split(), FIXTURE)
        assert done.returncode == 1 and "import" in done.stderr


def test_named_frames_pass_through_the_summary(sonde):
    plain = sonde.open(str(FIXTURE))
    summed = sonde.open(shutil.copytree(FIXTURE, sonde.directory / "copy").name)
    assert sonde.run("analyze", "-j", "2", "copy").returncode == 0
    assert list(summed.path.glob("summary/*"))
    for view in "tree", "lines", "modules", "threads", "summary", "functions --stats":
        for options in [], ["--rank", "1"], ["--focus", "step", "--no-inline"]:
            assert summed.rows(*view.split(), *options) == plain.rows(*view.split(), *options) != []


def test_a_reader_written_from_the_page(sonde):
    run = import_bytes(sonde, COLLAPSED, "--unit", "samples")
    image = next(f for f in map(DataFile, run.path.glob("data/*")) if f.records["image"])
    frames = {frame["number"]: frame for frame in image.records["named_frame"]}
    leaves = {
        (frame["function"], frame["kind"]): each["weight"]
        for each in image.records["sum"]
        for frame in [frames[image.paths[0, each["path"]][-1][1]]]
        if each["source"] >= 16
    }
    assert leaves == {(b"demo/Main.step", 1): 60, (b"vfs_read", 2): 30, (b"do_idle", 2): 10}


def test_the_viewer_takes_imports(sonde):
    old = import_bytes(sonde, b"java;start_thread 5", "--unit", "samples")
    run = import_bytes(sonde, COLLAPSED, "--unit", "samples")
    with serve(sonde, "--baseline", old.name, run.name) as server:
        rows = server.ask("flat", of="functions")["table"]["rows"]
        assert (rows[0]["function"], rows[0]["samples.self"]) == ("demo/Main.step", 60)
        assert [row["is_imported"] for row in server.ask("info")["about"]["runs"]["rows"]] == [1, 1]
        assert "no lines" in json.dumps(server.ask("listing", function="demo/Main.run"))
    assert sonde.run("view", "--html", "page.html", FIXTURE).returncode == 0
    assert "main.step" in json.dumps(data_of(sonde.directory / "page.html"))
