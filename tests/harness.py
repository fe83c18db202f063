"""Runs the installed product on real programs, as root or as an ordinary user."""
import json
import math
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("SONDE_BUILD", ROOT / "build"))
NOBODY = 65534
TIMEOUT = 180
SAMPLERS = ["sigtrap", "perf", "timer"]

# Each sampler as each user, and the choice that is left when perf events are denied.
SETUPS = [f"{user}-{sampler}" for user in ("root", "user") for sampler in SAMPLERS] + [
    "denied-auto"
]

# One of each way in which samples are taken.
MECHANISMS = ["root-sigtrap", "user-sigtrap", "user-perf", "denied-auto"]

# Commands that move the DWARF of `app` to other files.
SEPARATE = "objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app"
DWZ = "cp app twin && dwz -m common -r app twin"


def need_two_processors():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two processors")


def need(tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed; scripts/deps installs it")
    return tool


def own_mounts():
    """A command that runs another as root of a namespace in which it can mount."""
    command = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*command, "true"]).returncode:
        pytest.skip("user namespaces are not allowed here")
    return command


def read_truth(output):
    """Sums a program's "truth NAME VALUE" lines."""
    truth = defaultdict(float)
    for words in map(str.split, output.splitlines()):
        if words[:1] == ["truth"]:
            truth[words[1]] += float(words[2])
    return dict(truth)


class Sonde:
    """The installed commands, run in one directory."""

    def __init__(self, prefix, directory, build):
        self.path = prefix / "bin" / "sonde"
        self.directory = directory
        self.build = build
        self.recordings = 0
        # Most tests are about the frames that were on the stack, whatever was inlined into them.
        self.report_options = ["--no-inline"]

    def run(self, *arguments, user="any", env=None, program=None, **options):
        command = [program or self.path, *arguments]
        if user == "root" and os.geteuid() != 0:
            pytest.skip("needs root")
        if user in ("denied", "killed"):
            command = [self.build("deny_perf.c"), "kill" if user == "killed" else "error", *command]
        if user not in ("any", "root") and os.geteuid() == 0:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(
            command,
            cwd=self.directory,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT,
            encoding="utf-8",
            errors="surrogateescape",
            env={**os.environ, **(env or {})},
            **options,
        )

    def record(self, *command, setup="any-auto", rate=997, options=(), status=0, env=None):
        user, sampler = setup.split("-")
        if sampler != "auto":
            self.require_sampler(user, sampler)
        self.recordings += 1
        name = f"run{self.recordings}.sonde"
        done = self.run(
            "record",
            "-o",
            name,
            "-F",
            str(rate),
            "--sampler",
            sampler,
            *options,
            *command,
            user=user,
            env=env,
        )
        assert done.returncode == status, done.stderr
        return self.open(name, done)

    def record_unharmed(self, *command, setup):
        """Records, at a high rate, a program that checks itself and calls work()."""
        run = self.record(*command, setup=setup, rate=5000, options=["-q"])
        assert run.done.stderr == ""
        assert run.truth["work"] > 0
        found, missed = run.total("work"), 0
        # A busy host swallows periods, which a sampler can only report as <unsampled>.
        if run.named("<unsampled>"):
            unsampled = run.total("<unsampled>")
            its_share = found * unsampled / (run.summary["cpu"] - unsampled)
            missed = min(max(run.truth["work"] - found, 0), its_share)
        assert found + missed == run.about(run.truth["work"], rel=0.12, with_unsampled=True)
        return run

    def open(self, name, done=None):
        return Recording(self, name, done)

    def require_sampler(self, user, sampler):
        """Skips where the machine lacks it, which a probe that shares no code with Sonde tells."""
        if sampler == "timer":
            return
        sampler = "perf" if sampler == "external" else sampler
        probe = self.run(sampler, program=self.build("can_sample.c"), user=user)
        if probe.returncode:
            pytest.skip(f"this machine has no {sampler} sampler for this user: {probe.stderr}")


class Recording:
    def __init__(self, sonde, name, done=None):
        self.sonde = sonde
        self.name = name
        self.path = sonde.directory / name
        self.done = done
        self.truth = read_truth(done.stdout) if done else {}
        self.tables = {}

    def text(self, *arguments, **options):
        done = self.sonde.run(
            "report", *arguments, *self.sonde.report_options, self.name, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def table(self, *arguments):
        if arguments not in self.tables:
            self.tables[arguments] = json.loads(self.text(*arguments, "--format", "json"))
        return self.tables[arguments]

    def rows(self, *arguments):
        return self.table(*arguments)["rows"]

    @property
    def summary(self):
        return {row["name"]: row["value"] for row in self.rows("summary")}

    @property
    def warnings(self):
        return "\n".join(self.table("functions")["warnings"])

    @property
    def size(self):
        """Of the data, without the copies of binaries."""
        return sum(path.stat().st_size for path in self.path.glob("data/*"))

    def named(self, function):
        return [row for row in self.rows("functions") if row["function"] == function]

    def total(self, function, metric="cpu.total"):
        return sum(row[metric] for row in self.named(function))

    def stacks(self, *options):
        """Maps each stack, root first, to its seconds."""
        options = [*options, *self.sonde.report_options]
        done = self.sonde.run("export", "--format", "folded", "-o", "-", *options, self.name)
        assert done.returncode == 0, done.stderr
        lines = (line.rpartition(" ") for line in done.stdout.splitlines())
        return {tuple(stack.split(";")): int(weight) / 1e6 for stack, _, weight in lines}

    def about(self, seconds, rel=0.08, with_unsampled=False):
        """A time, give or take `rel` and the samples that fall on either edge of it. It may also
        lack what is hidden, unless the other side has `<unsampled>` added back."""
        asked = self.summary["requested_rate"]
        period = 1 / min(self.summary["rate"] or asked, asked)
        half_hidden = 0 if with_unsampled else seconds * self.hidden_share() / 2
        return pytest.approx(seconds - half_hidden, abs=seconds * rel + half_hidden + 2 * period)

    def hidden_share(self):
        """Of time in the kernel, which the external sampler cannot place without privilege.

        On a busy machine, switches take up to 15% of any function. Sonde infers that time from
        missing samples, so more than a fifth is not excused."""
        if self.summary["sampler"] != "external" or not self.summary["cpu"]:
            return 0
        hidden = min(self.summary["kernel"], self.summary["unsampled_cpu"])
        return min(hidden / self.summary["cpu"], 0.2)

    def about_scattered(self, seconds, rel=0.0):
        """The same for time in many small pieces: four standard errors, if that is more."""
        error = 4 * math.sqrt(seconds / self.summary["rate"])
        return pytest.approx(seconds, abs=max(seconds * rel, error))
