"""Scripts and the interpreter of `sonde display text`."""
import os
import pty
import select
import signal
import subprocess
import time

import pytest

from displaying import display, rows_of
from harness import TIMEOUT, need
from made_run import F, G, MadeRun

pytestmark = pytest.mark.computing

SCRIPT = "# Die heißesten\nlimit 2\nmetrics e.totalcpu\nfunctions\n"


@pytest.fixture
def made(sonde):
    for name, function in ("a.er", F), ("b c.er", G):
        run = MadeRun()
        run.thread().sample(500, function, weight=250)
        run.write(sonde, name)
    return sonde


def run_script(sonde, text, status=0):
    (sonde.directory / "script").write_bytes(text if isinstance(text, bytes) else text.encode())
    return display(sonde, "-script", "script", "a.er", status=status)


@pytest.mark.parametrize(
    "saved",
    [
        SCRIPT.encode(),
        SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"),
        SCRIPT.replace("\n", "\r").encode("latin-1"),
        SCRIPT.replace("\n", "\r\n").encode("utf-16"),
        SCRIPT.replace("t 2", "t\t2").replace("\nm", " \t\n\n  \n\tm").rstrip().encode(),
        SCRIPT.replace("limit 2", "LIM '2'  # rows").replace("functions", "-func").encode(),
    ],
)
def test_a_script_is_read_as_people_save_it(made, saved):
    plain = display(made, *"-limit 2 -metrics e.totalcpu -functions a.er".split()).stdout
    assert run_script(made, saved).stdout == "# Die heißesten\n" + plain
    assert rows_of(plain) == [("<Total>", [0.25]), (F, [0.25])]


@pytest.mark.parametrize(
    "line, named",
    [
        ("functoins", "did you mean 'functions'"),
        ("xyzzy", "callers-callees"),
        ("thread", "threads, thread_list, thread_select"),
        ("heapstat", "'heapstat' is not supported"),
        ("limit", "limit N"),
        ("limit -1", "'-1'"),
        ("functions now", "write: functions"),
        ("pathmap a", "OLD NEW"),
        ("metrics e.cycles", "totalcpu"),
        ("metrics hwc", "'hwc'"),
        ("sort e.totalcpu:name", "one metric"),
        ("name tiny", "mangled"),
        ("compare yes", "delta"),
        ("printmode csv", "delimiter"),
        ("viewmode all", "expert"),
        ("sthresh 101", "0 to 100"),
        ("thread_select 3-1", "1,3-5"),
        ("cpu_select 2:0", "experiment_list"),
        ("header 2", "experiment_list"),
        ("drop_exp b.er", "a.er"),
        ("filters THRID = 2", "character 7"),
        ("filters LEAF == 2", "'LEAF' is not supported"),
        ("filters THRID == 2 || CPUID == 0", "only with &&"),
        ("filters TSTAMP > 1.5", "nanoseconds"),
        ('filters FNAME("(") IN STACK', "regular expression"),
        ('filters FNAME("a") ORDERED IN STACK', "ORDERED IN is not supported"),
        ("filters " + "(" * 100, "too deeply"),
    ],
)
def test_a_bad_line_is_named_with_its_remedy(made, line, named):
    done = run_script(made, f"# first\n\n{line}\nfunctions\n", status=2)
    assert done.stderr.startswith("sonde: script:3: ") and named in done.stderr
    assert done.stdout == "# first\n"


def test_a_bad_command_line_prints_no_table(made):
    for words, named in (["-c"], "calltree"), (["-limit"], "-limit N"), (["-leaks"], "'leaks'"):
        done = display(made, "a.er", "-functions", *words, status=2)
        assert named in done.stderr and done.stdout == ""
    assert "absent" in display(made, "-script", "absent", "a.er", status=1).stderr
    assert "too large" in display(made, "-script", "/dev/zero", "a.er", status=1).stderr


def test_a_script_that_includes_itself_is_stopped(made):
    (made.directory / "inner").write_text("version\nscript ./script\n")
    done = run_script(made, "script inner\n", status=2)
    assert "script:1: inner:2: the script ./script includes itself" in done.stderr
    (made.directory / "inner").write_text("version\n")
    assert run_script(made, "script inner\nscript inner\nexit\nxyzzy").stdout.count("sonde") == 2


def test_experiments_are_opened_and_dropped(made):
    script = 'add_exp b c.er\nfunctions\ndrop_exp a.er/\nfunctions\nopen_exp "a.er"\nfunctions\n'
    tables = run_script(made, script).stdout.split("Functions sorted")[1:]
    assert [{F, G} & set(dict(rows_of(text))) for text in tables] == [{F, G}, {G}, {F}]
    assert "open_exp" in run_script(made, "drop_exp a.er\nfunctions", status=2).stderr


def test_the_newest_experiment_serves_where_none_is_named(made):
    done = display(made, "-functions")
    assert "b c.er" in done.stderr and G in done.stdout


def test_the_interpreter_goes_on_after_errors(made):
    lines = "\ufefflimit 2\r\nf\nopen_exp absent\nmetrics wrong\nfunctions\nhelp\nquit\nxyzzy\n"
    done = display(made, "a.er", input=lines)
    assert [name for name, _ in rows_of(done.stdout)] == ["<Total>", F]
    assert "standard input:2: the command 'f' is ambiguous" in done.stderr
    assert "absent" in done.stderr and "xyzzy" not in done.stderr and "object_api" in done.stdout


class Terminal:
    def __init__(self, sonde, name="a.er"):
        self.end, other = pty.openpty()
        environment = {**os.environ, "TERM": "xterm", "XDG_STATE_HOME": str(sonde.directory / "s")}
        # libedit passes a signal on to its whole process group.
        streams = dict(stdin=other, stdout=other, stderr=other, start_new_session=True)
        command = [sonde.path, "display", "text", name]
        self.process = subprocess.Popen(command, cwd=sonde.directory, env=environment, **streams)
        os.close(other)
        if "libedit" in self.type("", "(sonde) "):
            self.finish()
            pytest.skip("libedit is not installed; scripts/deps installs it")

    def type(self, keys, awaited):
        os.write(self.end, keys.encode())
        seen = ""
        while awaited not in seen:
            assert select.select([self.end], [], [], TIMEOUT)[0], seen
            seen += os.read(self.end, 4096).decode()
        return seen

    def finish(self):
        os.write(self.end, b"quit\n")
        assert self.process.wait(TIMEOUT) == 0
        os.close(self.end)


def test_a_terminal_has_completion_and_history(made):
    terminal = Terminal(made)
    assert "Size" in terminal.type("fsin\t lib+0x2\t\n", "Aliases:\r\n(sonde) ")
    assert "ambiguous" in terminal.type("c\n", "\n(sonde) ")
    assert "Viewmode set to expert" in terminal.type("viewm\t ex\t\n", "expert\r\n(sonde) ")
    terminal.finish()
    terminal = Terminal(made)
    assert "Viewmode set to expert" in terminal.type("\x1b[A\x1b[A\n", "expert\r\n(sonde) ")
    terminal.finish()


def test_an_interruption_gives_up_only_the_line(made):
    terminal = Terminal(made)
    terminal.type("xyzzy", "xyzzy")
    with open(f"/proc/{terminal.process.pid}/stat") as status:
        while status.seek(0) or status.read().rpartition(") ")[2][0] != "S":
            time.sleep(0.01)
    terminal.process.send_signal(signal.SIGINT)
    terminal.type("", "(sonde) ")
    assert "xyzzy" not in terminal.type("limit 2\n", "set to 2\r\n(sonde) ")
    terminal.finish()


def test_a_name_of_several_words_is_completed(sonde):
    (sonde.directory / "a.cpp").write_text(
        "template <class T, class U> T work() { for (volatile int i = 0; i < 5e7; i++); return 0; }"
        "int main() { return work<int, long>(); }"
    )
    sonde.run("-g", "a.cpp", program=need("g++"))
    terminal = Terminal(sonde, sonde.record("./a.out").name)
    for start in "wor", "int wor", "work<int, l":
        seen = terminal.type(f"fsingle {start}\t\n", "\n(sonde) ")
        assert "\nint work<int, long>()\r\n" in seen
    terminal.finish()
