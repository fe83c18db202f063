"""The layout of `sonde display text`, held against gprofng's own."""
import re

import pytest

from displaying import NUMBER, build_matrix_vector, collect_two, rows_of
from harness import need

pytestmark = pytest.mark.computing


@pytest.fixture(scope="module")
def program(build):
    return build_matrix_vector(build)


@pytest.fixture(scope="module")
def run(new_sonde, program):
    return collect_two(new_sonde(), program)[0]


def skeleton(text):
    """The lines that do not depend on what was sampled, and the shape of the total's."""
    lines = []
    for line in text.splitlines():
        if re.match(r" *(\d+\.\d* +)+ *\*?(\+-)?<Total>| <Total>", line):
            lines.append(re.sub(r"\d+\.[\d ]{2,3}(?= |$)| +", " ", line).split())
        elif not re.search(rf"^ *({NUMBER})\s| \d+\.[\d ]{{2}}", line):
            # A first column of names is as wide as the longest.
            lines.append(re.sub(r"^(Name|    ) {8,}", r"\1 ", line.rstrip()))
    return lines


@pytest.fixture(scope="module")
def peer(new_sonde, program):
    """A directory in which gprofng has made experiments of the same names."""
    sonde = new_sonde()
    for name in "a.er", "b.er":
        for _ in range(5):  # on some virtual machines it takes only a few samples, or none
            words = "collect", "app", "-O", name, "-p", "hi", program, "0.02", "0.4"
            if sonde.run(*words, program=need("gprofng")).returncode:
                pytest.skip("gprofng cannot record here")
            if (
                " fill"
                in sonde.run("display", "text", "-functions", name, program="gprofng").stdout
            ):
                break
        else:
            pytest.skip("gprofng takes no samples here")
    return sonde


@pytest.mark.parametrize(
    "commands",
    [
        "-functions -limit 2 -functions -lines -pcs",
        "-threads -cpus -seconds -processes",
        "-calltree -limit 1 -callers-callees",
        "-metrics name:i.%totalcpu:e.%totalcpu -functions -sort i.totalcpu -functions",
        "-metrics e.totalcpu:i%totalcpu -functions -threads -sort name -limit 1 -functions",
        "-sort -i.totalcpu -metrics default -func",
        "-thread_list -cpu_list",
        "-compare on -functions -threads b.er",
        "-compare delta -functions b.er",
        "-compare ratio -functions b.er",
    ],
)
def test_headings_columns_and_their_order_are_gprofngs(run, peer, commands):
    words = "display", "text", *commands.split(), "a.er"
    theirs, ours = peer.run(*words, program="gprofng"), run.sonde.run(*words)
    assert len(skeleton(theirs.stdout)) > 3
    assert skeleton(ours.stdout) == skeleton(theirs.stdout)
    assert ours.stderr == theirs.stderr


def test_rows_are_written_as_gprofng_writes_them(run, peer):
    def names(sonde, program=None):
        commands = "-functions -lines -pcs -threads -processes -cpus -seconds a.er"
        text = sonde.run("display", "text", *commands.split(), program=program).stdout
        return {
            (len(numbers), re.sub(r"0x\w{8}|\d+", "#", name))
            for name, numbers in rows_of(text)
            if re.search("^fill|Process|^CPU|^Second", name)
        }

    assert names(run.sonde) == names(peer, "gprofng")


@pytest.mark.parametrize("commands", ["-fsingle fill", "-csingle fill", "-source fill"])
def test_single_views_are_laid_out_as_in_gprofng(run, peer, commands):
    def outline(sonde, program=None):
        text = sonde.run("display", "text", *commands.split(), "a.er", program=program).stdout
        lines = [re.sub(r"(?<=[a-z]:) .*", "", line).rstrip() for line in text.splitlines()]
        if "source" in commands:
            return lines[:7] + [line[31:] for line in lines[7:]]
        return [line for line in lines if not line[:1].isdigit() and "Callees" not in line]

    assert outline(run.sonde) == outline(peer, "gprofng")


def test_an_experiment_of_gprofngs_own_is_recognised(peer):
    for words in ["display", "text", "-functions"], ["report"], ["archive"], ["display", "html"]:
        done = peer.run(*words, "a.er")
        assert done.returncode == 1 and "gprofng" in done.stderr and "record again" in done.stderr
    assert peer.run("collect", "app", "-O", "a.er", "true").returncode == 125
    assert sorted(path.name for path in peer.directory.iterdir()) == ["a.er", "b.er"]
    assert (peer.directory / "a.er/log.xml").exists()
