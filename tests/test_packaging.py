"""The quick part of what scripts/package-check checks in systems of their own."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, need

OPTIONAL_HEADERS = {"capstone", "libdeflate.h", "otf2", "perfmon"}
OPTIONAL_CODE = re.compile("__has_include|HAVE_LIBDEFLATE|OTF2_LIBRARY_NAME|VIEWER_DIRECTORY")


@pytest.mark.computing
def test_the_code_compiles_without_what_is_optional(tmp_path):
    search = subprocess.run(
        [need("gcc"), "-E", "-v", "-xc", "/dev/null"], capture_output=True, text=True, check=True
    )
    flags = ["-nostdinc", f"-I{ROOT}/src", f"-I{ROOT}/include", f"-I{BUILD}/generated"]
    for number, directory in enumerate(re.findall(r"^ (/\S+)$", search.stderr, re.MULTILINE)):
        view = tmp_path / str(number)
        view.mkdir()
        for entry in Path(directory).iterdir():
            if entry.name not in OPTIONAL_HEADERS:
                (view / entry.name).symlink_to(entry)
        flags += ["-isystem", view]
    flags += ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror"]
    sources = [path for path in ROOT.glob("src/**/*.c") if OPTIONAL_CODE.search(path.read_text())]
    assert sources
    subprocess.run(["gcc", "-c", *flags, *sources], cwd=tmp_path, check=True)


@pytest.mark.parametrize("mode", ["spawns_no_program", "sets_a_timer", "probes_for_functions"])
def test_wrappers_lead_to_the_current_forms_of_libc(sonde, build, mode):
    run = sonde.record(build("libc_forms.c", "-ldl", "-lrt"), mode, options=["--locks"])
    assert run.total("work") > 0


def test_what_is_built_in_has_its_notice(prefix):
    if not Path("/etc/debian_version").exists():
        pytest.skip("other systems may keep no notices")
    for name in "libiberty", "xxhash":
        assert "Copyright" in (prefix / f"share/doc/sonde/LICENSE.{name}").read_text()
