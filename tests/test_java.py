"""Java and Scala, on the JVM of $SONDE_JDK or else of the `javac` in the PATH."""
import os
import platform
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness import MECHANISMS, PROGRAMS, ROOT, TIMEOUT, need
from running import start

SOURCES = PROGRAMS / "java"

pytestmark = [
    pytest.mark.usefixtures("with_inlining"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="Java's frames need x86-64"),
]


@pytest.fixture(scope="module")
def jdk():
    return Path(
        os.environ.get("SONDE_JDK") or Path(shutil.which(need("javac"))).resolve().parents[1]
    )


@pytest.fixture(scope="module")
def classes(jdk, shared_directory):
    directory = shared_directory / "classes"
    directory.mkdir()
    command = jdk / "bin" / "javac", "-J-XX:TieredStopAtLevel=1", "-d", directory
    subprocess.run([*command, *SOURCES.glob("demo/*.java")], check=True, timeout=TIMEOUT)
    return directory


@pytest.fixture
def java(jdk, classes):
    return lambda *words: (jdk / "bin" / "java", "-cp", classes, *words)


@pytest.fixture
def jni(jdk):
    return f"-I{jdk}/include", f"-I{jdk}/include/linux"


def line_of(file, text):
    lines = (SOURCES / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def hottest(run, *through):
    stacks = {stack: time for stack, time in run.stacks().items() if set(through) <= set(stack)}
    return max(stacks, key=stacks.get)


def check_split(run, owner="demo.Split"):
    for caller in ("heavy", "light"):
        assert run.total(f"{owner}.{caller}") == run.about(run.truth[caller], rel=0.1)


def check_walked(run, share=0.98):
    """What was not walked has a label, and nothing else does."""
    assert run.summary["java_walked"] >= share
    unwalked = [stack for stack in run.stacks() if any("<java unwalked: " in f for f in stack)]
    assert all(stack[0] == "<partial>" for stack in unwalked)
    assert bool(unwalked) == (run.summary["java_walked"] < 1)


@pytest.mark.parametrize("setup", MECHANISMS)
def test_two_callers(sonde, java, setup):
    run = sonde.record(*java("demo.Split", "0.8"), setup=setup)
    check_split(run)
    stack = hottest(run)
    assert "start_thread" in stack and "JavaMain" in stack
    methods = "Split.main", "Split.heavy", "Work.burn", "Work.spin", "Work.step"
    assert stack[-5:] == tuple(f"demo.{method}" for method in methods)


def test_two_callers_in_scala(sonde, classes):
    compiler = need("scalac"), "-J-XX:TieredStopAtLevel=1", "-nobootcp", "-cp", classes
    subprocess.run(
        [*compiler, "-d", sonde.directory, SOURCES / "Split.scala"], check=True, timeout=TIMEOUT
    )
    run = sonde.record(need("scala"), "-nobootcp", "-nc", "-cp", f".:{classes}", "demo.scala.Split")
    check_split(run, "demo.scala.Split$")
    heavy = next(row for row in run.rows("lines") if row["function"] == "demo.scala.Split$.heavy")
    assert heavy["file"] == "demo/scala/Split.scala"
    assert heavy["line"] == line_of("Split.scala", "in heavy")


@pytest.mark.parametrize(
    "mode", ["-Xint", "-Xcomp -XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"]
)
def test_lines_and_kinds_however_the_code_runs(sonde, java, mode):
    run = sonde.record(*java(*mode.split(), "demo.Split", "0.4"))
    check_split(run)
    check_walked(run, 0.95)
    lines = {}
    for row in run.rows("lines", "--sort", "cpu.total"):
        lines.setdefault(row["function"], (row["file"], row["line"]))
    for function, file, text in [
        ("demo.Work.step", "demo/Work.java", "the hot line"),
        ("demo.Work.spin", "demo/Work.java", "the call of step"),
        ("demo.Split.heavy", "demo/Split.java", "in heavy"),
    ]:
        assert lines[function] == (file, line_of(file, text))
    kinds = {row["kind"] for row in run.rows("tree") if row["function"].startswith("demo.")}
    assert kinds == {"java"}
    source = run.rows("source", "--function", "demo.Work.step", "--source-dir", str(SOURCES))
    assert "the hot line" in max(source, key=lambda row: row["cpu.self"])["text"]


@pytest.mark.computing
@pytest.mark.parametrize(
    "mode",
    [
        "-Xint",
        "-XX:TieredStopAtLevel=1",
        "-XX:-TieredCompilation",
        "-XX:CompileCommand=exclude,*.b -XX:CompileCommand=exclude,*.d",
    ],
)
def test_frames_that_are_being_built_have_their_true_callers(sonde, java, mode):
    run = sonde.record(*java("-XX:-Inline", *mode.split(), "demo.Chain"), rate=5000)
    check_walked(run)
    times = {True: 0, False: 0}
    for stack, time in run.stacks().items():
        chain = "".join(f[-1] for f in stack if f.startswith("demo.Chain") and f[-2] == ".")
        if chain:
            times["abcde".startswith(chain) and "demo.Chain.main" in stack] += time
    assert times[True] > 200 * times[False] and run.total("demo.Chain.e") > 0


def test_samples_do_not_move_to_safepoints(sonde, java):
    def share(run, *options):
        own = {row["function"]: row["cpu.self"] for row in run.rows("functions", *options)}
        return own.get("demo.Bias.costly", 0) / run.total("demo.Bias.loop")

    run = sonde.record(*java("demo.Bias"))
    # Of the method's four equal lines, HotSpot describes the last as the code that follows it.
    assert share(run) > 0.6 and share(run, "--no-inline") < 0.1
    off = "-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"
    biased = sonde.record(*java(*off, "demo.Bias"))
    assert share(biased) < 0.1 and "next safepoint" in biased.warnings


@pytest.mark.parametrize("mode", ["-Xint", "-Xmixed"])
def test_java_and_c_call_each_other(sonde, build, java, jni, mode):
    library = build("java_native.c", "-shared", "-fPIC", *jni)
    run = sonde.record(*java(mode, "demo.Native", library, "0.5"))
    assert run.total("demo.Work.burn") == run.about(run.truth["java"], rel=0.1)
    assert run.total("work_in_c") == run.about(run.truth["c"], rel=0.1)
    down, up = ["demo.Native.down", "Java_demo_Native_down"], ["demo.Native.up"]
    for leaf, last in ("demo.Work.burn", []), ("work_in_c", down):
        stack = hottest(run, leaf)
        ours = [frame for frame in stack if "Native" in frame]
        assert ours == ["demo.Native.main", *(down + up) * 3, *last] and "JavaMain" in stack


def test_a_jvm_that_a_c_program_makes(sonde, build, jdk, classes, jni):
    folder = next(jdk.glob("**/server/libjvm.so")).parent
    host = build("java_native.c", "-DHOST", *jni, f"-L{folder}", f"-Wl,-rpath,{folder}", "-ljvm")
    run = sonde.record(host, f"-Djava.class.path={classes}")
    assert run.total("demo.Work.spin") == run.about(run.truth["java"], rel=0.1)
    assert run.total("work_in_c") == run.about(run.truth["c"], rel=0.1)
    assert "main" in hottest(run, "demo.Work.spin")


@pytest.mark.computing
@pytest.mark.parametrize("option", ["-XX:+UseSerialGC", "-XX:-UseCompressedOops", "-XX:+UseZGC"])
def test_threads_keep_their_java_names(sonde, java, option):
    run = sonde.record(*java(option, "demo.Threads"))
    assert {row["name"] for row in run.rows("threads")} >= {
        "main",
        "a name that is far longer than fifteen bytes",
        "Zürich 東京 😀 <b>",
        "a thread that ends at once",
        "renamed by itself at its end",
        "renamed by another while it slept",
    }
    assert not any("<garbage collection>" in s and "demo.Work.burn" in s for s in run.stacks())


@pytest.mark.computing
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1", "Z"])
def test_collection_compilation_and_intrinsics_are_labelled(sonde, java, collector):
    run = sonde.record(*java(f"-XX:+Use{collector}GC", "-Xmx256m", "demo.Garbage"))
    check_walked(run, 0.95)
    assert run.total("<garbage collection>") > 5 * run.total("<jvm operation>")
    assert "C1 " in str(run.rows("threads")) and run.total("<jit compilation>") > 0
    assert hottest(run, "demo.Garbage.copy")[-1].startswith("<jvm intrinsic")


def test_unloaded_classes_keep_their_time(sonde, java):
    run = sonde.record(*java("-XX:+UseSerialGC", "demo.Unload"))
    assert run.truth["unloaded"] >= 10
    for name in "AB":
        found = run.total(f"demo.Unload${name}.applyAsDouble")
        assert found == run.about(run.truth[name], rel=0.15)


@pytest.mark.computing
def test_a_deep_stack_is_whole(sonde, java):
    stack = hottest(sonde.record(*java("demo.Deep")), "demo.Work.burn")
    assert stack.count("demo.Deep.descend") == 20000 and "java.lang.Thread.run" in stack


def test_a_killed_jvm_and_its_child_leave_names(sonde, java):
    child = " ".join(map(str, java("demo.Split", "0.4")))
    run = sonde.record(
        *java("demo.Split", "0.4", f"{child}; kill -9 $PPID"), status=-signal.SIGKILL
    )
    check_split(run)
    assert [row["name"] for row in run.rows("threads")].count("main") == 2


@pytest.mark.computing
@pytest.mark.parametrize(
    "setup, options",
    [
        ("root-sigtrap", "-XX:+UseG1GC"),
        ("user-sigtrap", "-XX:+UseZGC"),
        ("user-perf", "-XX:+UseParallelGC -Xcheck:jni"),
        ("denied-auto", "-XX:+UseSerialGC"),
    ],
)
def test_the_jvm_is_unharmed(sonde, java, setup, options):
    command = java(*options.split(), "demo.Hazards")
    plain = sonde.run(*command[1:], program=command[0])
    run = sonde.record(*command, setup=setup, rate=5000, options=["-q"], status=3)
    assert (run.done.stdout, run.done.stderr) == (plain.stdout, plain.stderr)
    check_walked(run, 0.9)
    assert run.total("demo.Hazards.recurse") > 0


@pytest.mark.computing
def test_the_jvm_prints_the_same_options(sonde, java):
    fixed = "-Xshare:off", "-Xmx64m"  # or some would differ from run to run
    command = java(*fixed, "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintFlagsFinal", "-version")
    plain = sonde.run(*command[1:], program=command[0]).stdout
    assert "DebugNonSafepoints" in plain and sonde.record(*command).done.stdout == plain


@pytest.mark.computing
def test_javac_is_walked(sonde, jdk):
    archive = next((path for path in jdk.glob("**/src.zip") if path.exists()), None)
    if not archive:
        pytest.skip("the JDK's sources are not installed; scripts/deps installs them")
    with zipfile.ZipFile(archive) as sources:
        names = [name for name in sources.namelist() if name.startswith("java.logging/java/")]
        sources.extractall(sonde.directory, names)
    options = "-nowarn", "-proc:none", "--patch-module", "java.logging=java.logging", "-d", "out"
    run = sonde.record(jdk / "bin" / "javac", *options, *names, rate=3000)
    assert run.summary["java_samples"] > 500
    check_walked(run)
    compiling = run.total("com.sun.tools.javac.main.JavaCompiler.attribute")
    assert 0 < compiling < run.total("com.sun.tools.javac.Main.main")


@pytest.mark.computing
def test_events_have_java_frames(sonde, java):
    sonde.require_sampler("any", "perf")
    run = sonde.record(*java("-XX:+UseSerialGC", "demo.Garbage"), options=["-e", "page-faults"])
    assert run.total("demo.Garbage.main", "page-faults.total") > 0


@pytest.mark.computing
@pytest.mark.parametrize(
    "options, note",
    [(["--no-java"], None), (["--sampler", "external"], "the external sampler cannot read")],
)
def test_without_java_frames(sonde, java, options, note):
    sonde.require_sampler("any", "external" if note else "timer")
    run = sonde.record(*java("demo.Split", "0.1"), options=options)
    assert "java_samples" not in run.summary and run.total("<unknown code>") > 0
    assert note in run.warnings if note else "JVM" not in run.warnings


@pytest.mark.computing
def test_attaching_says_what_it_lacks(sonde, java):
    sonde.require_sampler("any", "external")
    with start(sonde, *java("demo.Split", "30")) as jvm:
        try:
            done = sonde.run("record", "-o", "run", "--pid", str(jvm.pid), "--duration", "0.5")
        finally:
            jvm.kill()
    assert done.returncode == 0 and "without --pid" in done.stderr


@pytest.mark.computing
def test_a_jvm_that_is_not_hotspot(sonde, build):
    library = build("thread_data.c", "-shared", "-fPIC", name="libjvm.so")
    run = sonde.record(build("fixed_work.c", "-Wl,--no-as-needed", str(library)))
    assert "does not describe itself as HotSpot" in run.warnings
    assert run.summary["complete_stacks"] > 0.95


@pytest.mark.computing
def test_a_stored_experiment_keeps_its_names(sonde):
    run = sonde.open(str(ROOT / "tests" / "fixtures" / "version1-java.sonde"))
    row = max(run.rows("lines"), key=lambda row: row["cpu.self"])
    assert (row["function"], row["file"], row["line"]) == ("demo.Work.step", "demo/Work.java", 22)
    assert run.total("second") == pytest.approx(2 * run.total("first"), rel=0.15)  # by a perf map
