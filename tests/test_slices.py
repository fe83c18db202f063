"""The arithmetic of filters, and their mistakes, on experiments whose every sample is known."""
import random
from collections import Counter

import pytest

from harness import BUILD
from made_run import F, G, H, MAIN, MadeRun, column, facts, warnings

pytestmark = pytest.mark.computing

METRICS = ["cpu", "kernel", "faults"]


def random_run(seed):
    """Its clocks disagree with its samples, so time is scaled, lent and left unsampled."""
    generator, run = random.Random(seed), MadeRun({"faults": ""}, running={"faults": 40})
    for process in range(3):
        for number in range(6):
            start = generator.randrange(1, 500) if number else process
            thread = run.thread(process, start, parent=0 if process else None)
            if not number and not process:
                thread.mark(0, b"a").mark(400, b"b")
            for time in sorted(generator.sample(range(start, 999), generator.choice([0, 1, 60]))):
                pick = generator.choice
                thread.sample(time, pick([F, G, H]), pick(METRICS), processor=pick(range(3)))
            thread.counts["cpu"] = thread.counts["cpu"] * generator.randrange(70, 130) // 100
            thread.counts["cpu"] += generator.randrange(900_000)
            thread.unsampled("faults", generator.randrange(1000))
    return run


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "parts",
    [
        "--time :0.25 | --time 250ms:0.7 | --time 0.7:",
        "--cpu 0,2 | --cpu 1",
        "--mark a | --mark b",
        "--thread 0-2 | --thread 3-5",
        "--process 1 | --process 0,2",
        "--focus 0x[23]000 | --ignore 0x[23]000",
        "--cpu 0 --time :0.5 | --cpu 0 --time 0.5: --mark b | --cpu 1-2",
    ],
)
def test_slices_add_up_to_the_whole(sonde, seed, parts):
    run = random_run(seed).write(sonde)

    def figures(*options):
        found = Counter()
        for row in run.rows("functions", *options):
            assert row["kernel.self"] <= row["cpu.self"]
            found.update({(row["function"], name): row[f"{name}.self"] for name in METRICS})
        for row in run.rows("threads", *options):
            found[row["process"], row["thread"], "cpu"] = row["cpu.total"]
            found[row["process"], row["thread"], "samples"] = row["samples"]
        found["samples", "of faults"] = facts(run, *options)["faults.samples"]
        return found

    whole, slices = figures(), [figures(*part.split()) for part in parts.split("|")]
    assert facts(run)["estimated_cpu"] and whole["<unsampled>", "cpu"]
    assert all(
        0 < part[F, "cpu"] + part[H, "cpu"] < whole[F, "cpu"] + whole[H, "cpu"] for part in slices
    )
    for key, value in whole.items():
        # Each of the 18 threads rounds to a whole event or nanosecond in each slice.
        rounding = 18 if key[-1] == "faults" else 1e-7
        assert sum(part[key] for part in slices) == pytest.approx(value, abs=rounding), key


def test_what_no_sample_places_is_shared_as_the_samples_are(sonde):
    made = MadeRun({"faults": "", "rare": ""})
    thread = made.thread().sample(100, F, weight=30).sample(100, F, "faults", 10)
    thread.sample(600, G, weight=10).sample(600, G, "faults", 90)
    thread.unsampled("cpu", 20).unsampled("faults", 50).unsampled("rare", 8)
    run = made.write(sonde)
    assert column(run, "cpu.self", "--time", ":0.5") == {F: 0.03, MAIN: 0, "<unsampled>": 0.015}
    assert column(run, "faults.self", "--time", ":0.5") == {F: 10, MAIN: 0, "<unsampled>": 5}
    assert facts(run, "--time", ":0.5")["rare"] == 6


def test_a_thread_without_samples_counts_while_it_lives(sonde):
    made = MadeRun()
    made.thread().sample(10, F)
    made.thread(start=400, end=800).unsampled("cpu", 40)
    run = made.write(sonde)
    for period, cpu in ("0:0.4", []), ("0:0.5", [0.01]), ("0.3:", [0.04]):
        assert [
            row["cpu.total"] for row in run.rows("threads", "--thread", "1", "--time", period)
        ] == cpu


def test_borrowed_time_stays_in_the_slice_in_which_its_function_ran(sonde):
    made = MadeRun()
    made.thread().sample(100, F, weight=100).unsampled("cpu", -1)
    made.thread().sample(900, G, weight=100).unsampled("cpu", 1)
    run = made.write(sonde)
    assert facts(run)["estimated_cpu"] == 0.001
    assert column(run, "cpu.self", "--time", ":0.5") == {F: 0.1, MAIN: 0}
    assert column(run, "cpu.self", "--time", "0.5:") == {G: 0.1, MAIN: 0}


def test_the_samples_are_counted_after_all_filters(sonde):
    made = MadeRun({"faults": ""})
    for thread in made.thread(), made.thread():
        for time in range(200):
            for metric in "cpu", "faults", "faults":
                thread.sample(time, F if time % 4 else G, metric, processor=time % 2)
    run = made.write(sonde)
    options = "--thread 1 --time 0:0.1 --cpu 0 --focus 0x2000".split()
    summary = facts(run, *options)
    assert (summary["samples"], summary["faults.samples"], summary["wall"]) == (25, 50, 0.1)
    assert summary["share_error"] == pytest.approx(0.98 / 5)
    assert summary["rusage_cpu"] is summary["estimated_cpu"] is None
    assert "leaves only 25 samples" in warnings(run, "summary", *options)
    done = sonde.run("export", "--format", "folded", "--metric", "faults", *options, run.name)
    assert done.stdout == f"{MAIN};{F} 50\n"


def test_a_thread_follows_its_own_marks_then_its_process_then_its_parent(sonde):
    made = MadeRun()
    made.thread().mark(100, b"a").mark(500, b"b").mark(800, b"a")
    own, other = made.thread(), made.thread()
    child = made.thread(1, parent=0)
    stranger = made.thread(2)
    own.mark(300, b"own")
    child.mark(700, b"b")
    for thread in own, other, child, stranger:
        for power, time in enumerate([50, 200, 400, 600, 900]):
            thread.sample(time, F, weight=2**power)
    run = made.write(sonde)

    def kept(name):
        rows = run.rows("threads", "--mark", name)
        return {(row["process"], row["thread"]): round(row["cpu.total"] * 1000) for row in rows}

    assert kept("a") == {(0, 1): 2, (0, 2): 2 + 16, (1, 0): 2}
    assert kept("own") == {(0, 1): 4 + 8 + 16, (0, 2): 4, (1, 0): 4}
    assert kept("b") == {(0, 2): 8, (1, 0): 8 + 16}
    assert facts(run, "--mark", "a", "--process", "0", "--thread", "0")["wall"] == 0.6


def test_a_pasted_name_matches_itself(sonde):
    made = MadeRun()
    made.thread().sample(1, F).sample(2, G)
    assert set(column(made.write(sonde), "cpu.self", "--focus", F)) == {MAIN, F}


def test_time_counts_from_the_start_of_each_run(sonde):
    made = MadeRun()
    made.thread().sample(100, F).sample(900, G)
    run, other = made.write(sonde), made.write(sonde, "other.sonde")
    assert column(run, "cpu.self", "--time", ":0.5", other.name) == {F: 0.002, MAIN: 0}
    assert facts(run, "--time", "0.75:9", other.name)["wall"] == 0.5


@pytest.mark.parametrize(
    "option, value, message",
    [
        ("--thread", "0,x,2", "'x' at character 3 is no number or range"),
        ("--thread", "", "'' at character 1 is no number or range"),
        ("--process", "1,", "'' at character 3 is no number or range"),
        ("--process", "-1", "'-1' at character 1 is no number or range"),
        ("--cpu", "0,5-2", "'5-2' at character 3 runs backwards"),
        ("--cpu", "1-2-3", "is no number or range"),
        ("--cpu", "0-99999999999999999999", "is too large"),
        ("--time", "3", "write A:B"),
        ("--time", ":", "write A:B"),
        ("--time", "2:1", "not after its start"),
        ("--time", "-1:1", "the start of --time cannot be '-1'"),
        ("--time", "1:nan", "the end of --time cannot be 'nan'"),
        ("--time", "1:2:3", "the end of --time cannot be '2:3'"),
        ("--focus", "f(", "--focus cannot be 'f(': Unmatched ("),
        ("--ignore", "\033[", "--ignore cannot be '\\x1b['"),
        ("--focus", "", "cannot be empty"),
    ],
)
def test_a_bad_list_range_or_pattern_is_pointed_at(sonde, option, value, message):
    for command, program in ("report", BUILD / "bin/sonde-sanitized"), (
        "export --format folded",
        None,
    ):
        done = sonde.run(*command.split(), "--ignore", "good", option, value, program=program)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert message in done.stderr


def test_all_filters_at_once_are_clean_under_the_sanitizers(sonde):
    run = random_run(0).write(sonde)
    options = "--thread 0-4 --process 0-1 --cpu 1 --time 0.1:0.9 --mark b --focus 0x1 --ignore 0x3"
    for view in "summary", "tree", "threads", "marks":
        words = view, *options.split(), "--derive", "x=faults/cpu", run.name
        assert run.text(*words, program=BUILD / "bin/sonde-sanitized") == run.text(*words)
