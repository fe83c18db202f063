"""How `sonde display` writes the names of functions, and finds those that are typed."""
import re

import pytest

from displaying import display, rows_of, table, text_of
from harness import need

pytestmark = pytest.mark.computing


def test_forms_of_names(sonde, build):
    run = sonde.record(build("templates.cpp"))
    sonde.report_options = []
    full = "physics::fail()"
    forms = {
        form: [
            name for name, _ in rows_of(text_of(run, "-sort", "address", "-name", form, "-func"))
        ]
        for form in ("long", "short", "mangled", "long:soname")
    }
    place = forms["long"].index(full)
    assert forms["long:soname"][place] == f"{full} [<templates>]"
    assert "(" not in forms["short"][place] and full.startswith(forms["short"][place])
    symbol = forms["mangled"][place]
    assert symbol.startswith("_Z")
    for name in full, symbol, forms["short"][place]:
        assert text_of(run, "-fsingle", name).startswith(full + "\n")


HEADER = """namespace la {
template <class T> __attribute__((always_inline)) inline T dot(long n) {
    volatile T sum = 0;
    for (long i = 0; i < n; i++) sum = sum + 1;
    return sum;
}}
"""
USER = """#include "dot.h"
template <class T> __attribute__((noipa))
T work(long n)
{
    return la::dot<T>(n) + 1;
}
int main() { return work<double>(3e7) + work<float>(3e7) < 0; }
"""


@pytest.fixture(scope="module")
def templated(new_sonde):
    sonde = new_sonde()
    sonde.report_options = []
    (sonde.directory / "dot.h").write_text(HEADER)
    (sonde.directory / "user.cpp").write_text(USER)
    sonde.run("-g", "-O1", "user.cpp", program=need("g++"))
    return sonde.record("./a.out")


@pytest.mark.parametrize(
    "typed, full",
    [
        ("work<float>", "float work<float>(long)"),
        ("work<float>(long)", "float work<float>(long)"),
        ("double work<double>", "double work<double>(long)"),
        ("la::dot<float>", "float la::dot<float>(long)"),
        ("dot<double>", "double la::dot<double>(long)"),
    ],
)
def test_a_template_needs_no_return_type_or_scope(templated, typed, full):
    assert text_of(templated, "-fsingle", typed).startswith(full + "\n")


def test_the_instances_of_a_template_are_chosen_by_number(templated):
    message = display(templated.sonde, "-source", "work", templated.name, status=2).stderr
    assert message.count(" work<") == 2
    lines = text_of(templated, "-source", "work", "2").splitlines()
    named = next(place for place, line in enumerate(lines) if "T work(long n)" in line)
    assert all("<Function: " in line for line in lines[named - 2 : named])
    for part in "ork", "float", "la":
        display(templated.sonde, "-fsingle", part, templated.name, status=1)


@pytest.mark.parametrize("subject", ["dot.h", "dot<float>"])
def test_inlined_code_is_disassembled_in_its_hosts(templated, subject):
    text = text_of(templated, "-disasm", subject)
    hosts = [row for row in templated.rows("functions") if " work<" in row["function"]]
    assert len(hosts) == 2 and all(f"<Function: {row['function']}>" in text for row in hosts)
    seconds = [numbers[2] for name, numbers in rows_of(text) if name.startswith("[")]
    margin = 0.00051 * sum(map(bool, seconds)) + 0.001
    assert sum(seconds) == pytest.approx(sum(row["cpu.total"] for row in hosts), abs=margin)


def test_fortran_needs_no_module_and_takes_symbols(sonde):
    loop = "real, volatile :: x\ndo i = 1, 30000000\nx = i\nend do\nend subroutine\n"
    (sonde.directory / "heat.f90").write_text(
        f"module grid\ncontains\nsubroutine relax\n{loop}end module\nsubroutine cool\n{loop}"
        "use grid\ncall relax\ncall cool\nend\n"
    )
    sonde.run("-g", "heat.f90", program=need("gfortran"))
    run = sonde.record("./a.out")
    for typed, full in ("relax", "grid::relax"), ("cool_", "cool"):
        assert text_of(run, "-fsingle", typed).startswith(full + "\n")


def test_an_import_claims_no_moments_or_instructions(templated):
    sonde = templated.sonde
    assert not sonde.run("export", "--format", "pprof", "-o", "p.gz", templated.name).returncode
    assert not sonde.run("import", "-o", "p.er", "p.gz").returncode
    assert table(sonde, "-pcs", "p.er")["main"] == table(sonde, "-functions", "p.er")["main"]
    for words in ["-seconds"], ["-cpus"], ["-filters", "TSTAMP > 1", "-functions"]:
        assert "record the program" in display(sonde, *words, "p.er", status=1).stderr


def test_namesakes_are_chosen_by_number(sonde):
    for name in "one", "two":
        (sonde.directory / f"{name}.c").write_text(
            f"static void work(void) {{ for (volatile int i = 0; i < 3e7; i++); }}\n"
            f"void {name}(void) {{ work(); }}\n"
        )
    (sonde.directory / "main.c").write_text(
        "void one(void), two(void); int main() { one(); two(); }"
    )
    sonde.run("-g", "main.c", "one.c", "two.c", program=need("gcc"))
    run = sonde.record("./a.out")
    message = display(sonde, "-csingle", "work", run.name, status=2).stderr
    for number, caller in re.findall(r"(\d) for work in (\w+)\.c", message):
        assert rows_of(text_of(run, "-csingle", "work", number))[0][0] == caller
    assert message.count("for work") == 2
