"""What the tests of OpenMP share."""
import pytest

from harness import PROGRAMS, ROOT, need

# A compiler and its flags. The last is GCC's code on LLVM's runtime.
BUILDS = {
    "gcc": ("gcc", "-fopenmp"),
    "clang": ("clang", "-fopenmp"),
    "mixed": ("gcc", "-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5"),
}
# How threads wait, and how many there are.
TEAMS = {
    "usual": {"OMP_NUM_THREADS": "2"},
    "active": {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "active"},
    "passive": {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"},
    "crowded": {"OMP_NUM_THREADS": "5"},
}

each_runtime = pytest.mark.parametrize("runtime", ["gcc", "clang"])
each_build = pytest.mark.parametrize("runtime", BUILDS)
each_team = pytest.mark.parametrize("team", TEAMS)


def compiled(build, source, runtime="gcc", *flags):
    compiler, *own_flags = BUILDS[runtime]
    if source.endswith(".cpp"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    return build(source, f"-I{ROOT / 'include'}", *own_flags, *flags, compiler=compiler)


def record(sonde, source, *arguments, runtime="gcc", team="usual", flags=(), env=None, **options):
    """A crowded team gets two processors, however many the machine has."""
    program = compiled(sonde.build, source, runtime, *flags)
    launcher = [need("taskset"), "-c", "0,1"] if team == "crowded" else []
    return sonde.record(
        *launcher, program, *arguments, env={**TEAMS[team], **(env or {})}, **options
    )


def size_of(team):
    return int(TEAMS[team]["OMP_NUM_THREADS"])


def rows_of(run, construct, function="", *options):
    return [
        row
        for row in run.rows("omp", *options)
        if row["construct"] == construct and row["function"].startswith(function)
    ]


def total(run, column, construct, function="", *options):
    return sum(row[column] for row in rows_of(run, construct, function, *options))


def line_of(source, text):
    """The number of the one line that ends with `text`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(text)]
    return number


def callers_of(run, function):
    """Each path to it from main, with any body of a construct as its function and "[omp]"."""
    paths = set()
    for stack in run.stacks():
        if function in stack:
            names = [name.partition(":")[0] + "]" if "[omp:" in name else name for name in stack]
            paths.add(tuple(names[names.index("main") : names.index(function)]))
    return paths


def share_under_main(run):
    """Of the samples, which Sonde's own time and what is unsampled are not."""
    stacks = {s: time for s, time in run.stacks().items() if s[0] not in ("<sonde>", "<unsampled>")}
    return sum(time for stack, time in stacks.items() if "main" in stack) / sum(stacks.values())
