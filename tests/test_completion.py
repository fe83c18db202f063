"""Presses Tab in real shells, which find the installed scripts as they usually do."""
import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import TIMEOUT, need

pytestmark = pytest.mark.computing

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
ODD = "odd $(name) it's:a\\b.1.sonde"

# What is typed after `sonde`, and the last word after one Tab.
CASES = {
    "rec": "record",
    "--v": "--version",
    "help arc": "archive",
    "report cal": "callers",
    "report -n 5 effi": "efficiency",
    "report tree --bot": "--bottom-up",
    "report --format j": "json",
    "report --format=j": "--format=json",
    "report --by th": "thread",
    "report --time=1:2 ap": "app.1.sonde",
    "report tree cal": "cal",
    "report tree app.1.sonde od": ODD,
    "report tree ru": "runs",
    "report tree runs/": "runs/old.er",
    "report --baseline=ap": "--baseline=app.1.sonde",
    "report --source-dir=ru": "--source-dir=runs",
    "report --clock-file ap.": "ap.txt",
    "report --clock-file=ap.": "--clock-file=ap.txt",
    "report --sort ap": "ap",
    "inspect l": "loops",
    "inspect loops ap.": "ap.txt",
    "export --format spe": "speedscope",
    "record --sampler ti": "timer",
    "record -qF 99 op_scope_ru": "op_scope_runner",
    "record -- ./sol": "./solver",
    "record ./solver --sampl": "--sampl",
    "record ./solver ap.": "ap.txt",
    "collect a": "app",
    "collect app -a usedl": "usedldobjects",
    "collect app -p hi op_scope_ru": "op_scope_runner",
    "display t": "text",
    "display text -callt": "-calltree",
    "display text -compare de": "delta",
    "display text -functions ap": "app.1.sonde",
}


def start_of(shell, share):
    """The command, and a line that sets the shell up. `say` prints its last argument."""
    say = "say() { printf '<%s%s>\\n' = \"${@: -1}\"; }"
    bash = ["bash", "--norc", "--noprofile"]
    if shell == "bash":
        return bash, f"{say}; . {share}/bash-completion/completions/sonde"
    if shell == "bash-completion":
        if not BASH_COMPLETION.exists():
            pytest.skip("bash-completion is not installed; scripts/deps installs it")
        return bash, f"{say}; . {BASH_COMPLETION}"
    if shell == "zsh":
        setup = f"fpath+=({share}/zsh/site-functions); autoload compinit; compinit -uD; bindkey -e"
        return [need("zsh"), "-f"], f"{say}; {setup}"
    return [need("fish"), "--private"], "function say; printf '<%s%s>\\n' = $argv[-1]; end"


def read_answer(terminal):
    seen = b""
    while not (answer := re.search(rb"<=(.*)>\r?\n", seen)):
        assert select.select([terminal], [], [], TIMEOUT)[0], seen
        seen += os.read(terminal, 65536)
    return answer[1].decode()


@pytest.mark.parametrize("shell", ["bash", "bash-completion", "zsh", "fish"])
def test_tab_completes(sonde, prefix, tmp_path, shell):
    for name in "app.1.sonde", ODD, "runs/old.er":
        (sonde.directory / name).mkdir(parents=True)
    (sonde.directory / "ap.txt").touch()
    (sonde.directory / "solver").touch(0o755)
    # Without it, fish starts to digest the system's manual pages in the background.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    command, setup = start_of(shell, shlex.quote(str(prefix / "share")))
    env = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "XDG_DATA_DIRS": f"{prefix}/share",
        "HOME": str(tmp_path),
        "TERM": "vt100",
    }
    terminal, side = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], side)
    process = subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=sonde.directory, env=env, **streams
    )
    os.close(side)
    try:
        os.write(terminal, f"{setup}; say ready\n".encode())
        assert read_answer(terminal) == "ready"
        found = {}
        for typed in CASES:
            # Ctrl-A goes to the start of the line, so the shell itself reads the completed word.
            os.write(terminal, f"sonde {typed}\t\x01say \n".encode())
            found[typed] = read_answer(terminal).rstrip("/")
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
    assert found == CASES


def candidates(sonde, *words):
    done = sonde.run("--complete", *words)
    assert (done.returncode, done.stderr) == (0, "")
    lines = (line.split("\t") for line in done.stdout.splitlines())
    return [fields[1] for fields in lines if fields[0] == "word"]


def test_every_option_and_view_is_offered(sonde):
    commands = candidates(sonde, "")
    assert commands == re.findall(r"^  (\w+)   ", sonde.run("help").stdout, re.M)
    for command in commands:
        options = re.findall(r"^  (?:-\w, )?(-[-\w]+)", sonde.run("help", command).stdout, re.M)
        assert set(options) <= set(candidates(sonde, command, "-")) != set()
    views = sonde.run("help", "report").stdout.partition("Views:")[2].partition("Options:")[0]
    assert candidates(sonde, "report", "") == re.findall(r"^  (\w+)", views, re.M)


@pytest.mark.parametrize(
    "line",
    [
        "report --by",
        "inspect",
        "inspect blocks --function main BINARY --blocks",
        "inspect asm --function main BINARY --syntax",
    ],
)
def test_the_values_offered_are_those_accepted(sonde, build, line):
    """For the sets that are not the parser's own list."""
    words = [build("stacks.c") if word == "BINARY" else word for word in line.split()]
    refusal = sonde.run(*words, "????????", *["file"] * (line == "inspect")).stderr
    assert candidates(sonde, *words, "") == refusal.strip().partition("choose from ")[2].split(", ")


@pytest.mark.parametrize(
    "words", [[], ["nothing", ""], ["report", "--no=", "-", "-?", "--x="], ["display", "x", ""]]
)
def test_a_wrong_call_has_no_candidates(sonde, words):
    assert candidates(sonde, *words) == []
