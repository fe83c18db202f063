"""The installed manual pages, and the page on troubleshooting."""
import os
import re
import subprocess

import pytest

from harness import ROOT, need

pytestmark = pytest.mark.computing


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def helps(new_sonde):
    """The text of `sonde help`, by the name of the page that should say the same."""
    sonde = new_sonde()
    overview = sonde.run("help").stdout
    commands = re.findall(r"^  (\w+)   ", overview, re.M)
    assert {"record", "help"} < set(commands)
    return {"sonde": overview} | {f"sonde-{c}": sonde.run("help", c).stdout for c in commands}


@pytest.fixture(scope="module")
def pages(prefix):
    return sorted((prefix / "share/man/man1").iterdir())


def test_each_command_has_a_page(helps, pages):
    assert {page.name for page in pages} == {f"{name}.1" for name in helps}


def test_pages_render_without_warnings(pages):
    for page in pages:
        done = subprocess.run(
            [need("groff"), "-man", "-ww", "-Tutf8", "-z", page], capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, ""), page
    done = subprocess.run([need("mandoc"), "-Tlint", "-Wwarning", *pages], capture_output=True)
    # The pages have no date, so that two builds give the same bytes.
    assert [line for line in done.stdout.splitlines() if b"missing date" not in line] == []
    assert done.stderr == b""


def test_pages_say_all_that_the_help_says(helps, pages):
    """To the character, so that options and examples can be pasted into a shell."""
    for page in pages:
        text = subprocess.check_output(
            [need("groff"), "-man", "-Tutf8", "-P-cbou", "-rLL=1000n", page], encoding="utf-8"
        )
        said = helps[page.stem].replace("show this help", "show the help")
        if page.stem == "sonde-display":  # its commands have their dash in the page
            text = re.sub(r"^ +-(?=\w\w)", "", text, flags=re.M) + text
        for line in said.splitlines():
            for part in line.removeprefix("Usage:").split(" | "):
                if not re.fullmatch(r"\w.*:", part):
                    assert squeezed(part) in squeezed(text), page


def test_pages_need_a_directory(sonde):
    done = sonde.run("help", "--man", "no/such")
    assert done.returncode == 1 and "cannot write no/such/" in done.stderr
    assert sonde.run("help", "--man", "").returncode == 2
    assert sonde.run("help", "--man", ".", "record").returncode == 2
    assert os.listdir(sonde.directory) == []


def test_troubleshooting_quotes_messages_that_exist(prefix):
    product = (prefix / "bin/sonde").read_bytes().decode("latin-1").replace("%%", "%")
    headings = re.findall(r"^### (.*)", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(headings) > 10
    for heading in headings:
        assert re.fullmatch("`[^`]+`", heading)
        for words in heading.strip("`").split("…"):
            if words.strip() not in product:
                pytest.fail(f"no message has the words '{words}' of {heading}")
