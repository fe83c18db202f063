"""Loads the module file of a moved tree with Environment Modules and with Lmod."""
import subprocess

import pytest

from harness import ROOT, need

pytestmark = pytest.mark.computing

# scripts/deps unpacks them there.
TOOLS = {
    "environment-modules": ("tclsh", "usr/lib/modulecmd.tcl"),
    "lmod": ("lua5.3", "usr/share/lmod/lmod/libexec/lmod"),
}


@pytest.fixture(params=TOOLS)
def in_shell(request, tmp_path):
    """Runs a script that has the command `module`, and gives its lines."""
    interpreter, path = TOOLS[request.param]
    tool = ROOT / "build-tools" / request.param / path
    if not tool.exists():
        pytest.skip(f"{request.param} is not in build-tools; scripts/deps puts it there")
    define = f'module() {{ eval "$({need(interpreter)} "$0" bash "$@")"; }}'

    def run(modules, script):
        env = {"PATH": "/usr/bin:/bin", "HOME": tmp_path, "MODULEPATH": modules}
        done = subprocess.run(
            ["bash", "-ec", f"{define}\n{script}", tool], env=env, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


@pytest.mark.parametrize("before", ["", "export MANPATH=/opt/man:"])
def test_loading_finds_the_command_its_pages_and_its_header(in_shell, prefix, before):
    need("man")
    script = before + """
        module load sonde
        command -v sonde
        man -w sonde-record
        echo '#include <sonde.h>' | gcc -M -xc - | grep -o '[^ ]*/sonde.h'
        manpath -q | grep -o /usr/share/man
        module unload sonde
        echo "$PATH,${CPATH-}"
        manpath -q | grep -o -e /usr/share/man -e installed
    """
    assert in_shell(prefix / "share/modulefiles", script) == [
        f"{prefix}/bin/sonde",
        f"{prefix}/share/man/man1/sonde-record.1",
        f"{prefix}/include/sonde.h",
        "/usr/share/man",
        "/usr/bin:/bin,",
        "/usr/share/man",
    ]


def test_a_site_may_link_to_it(in_shell, prefix, tmp_path):
    (file,) = (prefix / "share/modulefiles/sonde").iterdir()
    (tmp_path / "site/sonde").mkdir(parents=True)
    (tmp_path / "site/sonde" / file.name).symlink_to(file)
    script = f"module load sonde/{file.name}; command -v sonde; sonde --version"
    assert in_shell(tmp_path / "site", script) == [f"{prefix}/bin/sonde", f"sonde {file.name}"]
