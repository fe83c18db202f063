"""Runs the tutorial's own commands, and holds their output against the page's."""
import os
import re
import shutil

from harness import ROOT, need, need_two_processors
from mpi import LOCAL

PAGE = (ROOT / "docs" / "tutorial.md").read_text()
STEP = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)^END|.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
FINDING = re.compile(r"^\d+\. (.+) in (.+) at smog\.c:(\d+):", re.MULTILINE)
RESULT = re.compile(r"^smog (\d+),", re.MULTILINE)


class Shell:
    def __init__(self, sonde):
        self.sonde = sonde
        self.env = {**LOCAL, "PATH": f"{sonde.path.parent}:{os.environ['PATH']}"}
        del self.env["OMPI_MCA_hwloc_base_binding_policy"]  # the page counts on the default

    def run(self, command):
        if command.startswith("export "):
            self.env.update(word.split("=") for word in command.split()[1:])
        done = self.sonde.run("-c", f"exec </dev/null\n{command}", program="bash", env=self.env)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout


def check_first_finding(shell, command, shown, record):
    """The line may be another of the same loop. On a busy machine threads also wait for those that
    have lost their processor, which pushes it down; the run is then made again."""
    kind, function, line = FINDING.search(shown).groups()
    for _ in range(4):
        output = shell.run(f"sonde report findings -n 3 {re.search(r'[^ ]+[.]sonde', command)[0]}")
        lines = [int(each[2]) for each in FINDING.findall(output) if each[:2] == (kind, function)]
        if lines:
            break
        shell.run(record.replace(" -o ", " -O "))
    assert lines and abs(lines[0] - int(line)) <= 5, output
    return kind


def test_the_tutorial(sonde):
    need("mpicc"), need("mpirun"), need("patch")
    need_two_processors()
    shutil.copy(ROOT / "examples" / "smog.c", sonde.directory)
    shell, kinds, results, record = Shell(sonde), [], [], None
    for command, shown in STEP.findall(PAGE):
        output = shell.run(command)
        results += RESULT.findall(output)
        record = command if command.startswith("sonde record") else record
        if command.startswith("patch"):
            assert output == shown  # so without an offset, which would move the page's lines
        elif FINDING.search(shown):
            kinds.append(check_first_finding(shell, command, shown, record))
    assert kinds == ["libm", "serial", "imbalance", "tiny messages"]
    assert len(results) == len(RESULT.findall(PAGE)) == 6
    assert len(set(results)) == 1 and len(set(RESULT.findall(PAGE))) == 1
