"""Each caller reaches its own runtime, and the report says when constructs were not seen."""
import re
import subprocess

import pytest

from harness import need
from openmp import callers_of, compiled, record, total

# What libgomp exports and Sonde does not wrap.
LEFT_OUT = {
    r"GOMP_loop_(?!.*ordered).*_next|GOMP_sections_next": "they only hand out work, between a "
    "start and an end that are wrapped",
    r"GOMP_doacross_(ull_)?post|GOMP_single_copy_end": "they let others go on, whose wait is timed",
    r"GOMP_(cancel|cancellation_point|taskyield|scope_start|taskwait_depend_nowait)": "no waiting",
    r"GOMP_.*task(group)?_reduction_.*": "bookkeeping inside a construct that is wrapped",
    r"GOMP_(target|offload|teams).*": "they are for devices; on the host they run in their caller",
    r"GOMP_(alloc|free|error|warning)": "they are no constructs",
    r"omp_(?!.*_lock_?$).*": "they ask for or change settings and memory",
    r"(acc|GOACC|GOMP_PLUGIN)_.*": "OpenACC and device plugins are not OpenMP",
}


def libgomp():
    path = subprocess.check_output([need("gcc"), "-print-file-name=libgomp.so.1"], text=True)
    return path.strip()


def functions_of(library):
    lines = subprocess.check_output([need("nm"), "-DP", "--defined-only", library], text=True)
    symbols = (line.split() for line in lines.splitlines())
    return {symbol[0].replace("@@", "@") for symbol in symbols if symbol[1] == "T"}


def test_the_table_covers_what_libgomp_exports(prefix):
    agent = prefix / "lib/sonde/libsonde-agent.so"
    wrapped = {name for name in functions_of(agent) if "OMP_" in name}
    exported = functions_of(libgomp())

    def is_left_out(symbol):
        return any(re.fullmatch(pattern, symbol.partition("@")[0]) for pattern in LEFT_OUT)

    assert wrapped == {symbol for symbol in exported if not is_left_out(symbol)}


@pytest.fixture(scope="module")
def libraries(build, shared_directory):
    """Two plugins, of which the second has a renamed copy of libgomp, as Python's wheels do."""
    directory = shared_directory / "wheel"
    directory.mkdir()
    copy = directory / "libgomq.so.1"
    with open(libgomp(), "rb") as original:
        copy.write_bytes(original.read().replace(b"libgomp.so.1\0", b"libgomq.so.1\0"))
    shared = ("omp_plugin.c", "-fopenmp", "-shared", "-fPIC")
    own = ("-Wl,--as-needed", str(copy), f"-Wl,-rpath,{directory}")
    return {
        "system": build(*shared, name="system.so"),
        "wheel": build(*shared, *own, name="wheel.so"),
        "llvm": build(*shared, compiler="clang", name="llvm.so"),
        "libgomp": libgomp(),
        "libgomq": copy,
    }


@pytest.mark.parametrize(
    "steps",
    [
        "now system",
        "lazy llvm",
        "now system now wheel",
        "lazy wheel lazy system now llvm",
        "now wheel global libgomp now system",
        "lazy wheel global libgomp",
        "global libgomq lazy system",
        "now libgomp now libgomq close system close wheel close system now wheel",
    ],
)
@pytest.mark.parametrize("while_loading", [False, True])
def test_each_library_reaches_its_own_runtime(sonde, build, libraries, steps, while_loading):
    words = steps.split()
    env = {"OMP_WAIT_POLICY": "passive", **({"ADD_WHILE_LOADING": "1"} if while_loading else {})}
    run = sonde.record(build("omp_host.c"), *(libraries.get(word, word) for word in words), env=env)
    regions = sum(
        (1 if how == "close" else 20) + while_loading
        for how, name in zip(words[::2], words[1::2])
        if not name.startswith("lib")
    )
    assert total(run, "count", "parallel") == regions
    assert total(run, "count", "critical", "plugin_add") == 2 * regions
    assert total(run, "count", "barrier", "plugin_add") == 2 * regions
    assert callers_of(run, "plugin_work")


@pytest.mark.parametrize("options", [["--no-omp"], ["--only", "nothing|sh$"]], ids=str)
def test_so_it_does_where_nothing_is_measured(sonde, build, libraries, options):
    command = f"{build('omp_host.c')} now {libraries['system']} lazy {libraries['wheel']}; exit $?"
    run = sonde.record("sh", "-c", command, options=options, env={"OMP_WAIT_POLICY": "passive"})
    assert not run.rows("omp")


def test_a_serial_program_finds_no_runtime(sonde, build):
    run = sonde.record(build("omp_host.c"), env={"LD_BIND_NOW": "1"}, options=["-q"])
    assert run.done.stderr == "" and "idle" not in run.summary
    assert "no OpenMP construct was seen" in str(run.table("omp")["warnings"])


@pytest.mark.parametrize(
    "flags, options, env, reason",
    [
        (["-Wl,-Bstatic", "-lgomp", "-Wl,-Bdynamic"], [], {}, "linked statically into omp_hazards"),
        (["-static"], [], {}, "linked statically into omp_hazards"),
        ([], ["--sampler", "external"], {}, "external sampler"),
        (["clang"], [], {"OMP_TOOL": "disabled"}, "OMP_TOOL"),
    ],
    ids=["static runtime", "static program", "external", "disabled"],
)
def test_the_report_says_why_constructs_were_not_seen(sonde, flags, options, env, reason):
    if "-static" in flags or options:
        sonde.require_sampler("any", "external")
    how = {"runtime": "clang"} if flags == ["clang"] else {"flags": flags}
    run = record(sonde, "omp_hazards.c", "serial_between", options=options, env=env, **how)
    assert run.total("balanced_work") == run.about(0.4, 0.2)
    for view in ("functions", "omp", "efficiency"):
        (warning,) = [each for each in run.table(view)["warnings"] if "OpenMP" in each]
        assert "constructs were not seen" in warning and reason in warning


def test_no_omp_leaves_the_stacks_as_they_are(sonde):
    run = record(sonde, "omp_hazards.c", "serial_between", options=["--no-omp"])
    assert any("main" not in stack for stack in run.stacks() if "balanced_work" in stack)
    assert "OpenMP" not in run.warnings and "--no-omp" in str(run.table("omp")["warnings"])


@pytest.mark.parametrize("how", ["linked", "listed"])
def test_the_programs_own_tool_goes_first(sonde, build, how):
    tool = str(build("omp_tool.c", "-shared", "-fPIC", name="tool.so"))
    flags = ["-Wl,--no-as-needed", tool] if how == "linked" else []
    program = compiled(build, "omp_hazards.c", "clang", *flags)
    run = sonde.record(program, "phases", env={} if flags else {"OMP_TOOL_LIBRARIES": tool})
    assert run.done.stdout.count("the tool runs") == 1
    assert "it has another" in run.warnings
