"""Starts MPI programs, on this host or on two that are made up, in either way of launching."""
import json
import os
import subprocess
from collections import Counter

import pytest

from harness import ROOT, need

LIBRARIES = ["openmpi", "mpich"]
# `sonde record mpirun app`, and `mpirun sonde record app`.
WAYS = ["outside", "inside"]
# Shared memory and the loopback interface only, and as many ranks as are asked for.
LOCAL = {
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_osc": "sm,pt2pt",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
}
TWO_HOSTS = ROOT / "tests" / "two_hosts.sh"


def need_namespaces():
    probe = [need("unshare"), "--net", "--uts", "--mount", "--pid", "--time", "--fork", "true"]
    if os.geteuid() or subprocess.run(probe).returncode:
        pytest.skip("making up hosts and clocks needs root, and namespaces of networks and of time")


class Mpi:
    def __init__(self, sonde, library):
        self.sonde, self.library = sonde, library
        self.launcher = need(f"mpirun.{library}")
        self.env = {**LOCAL, "HOME": str(sonde.directory)}
        self.host_options = []
        self.around = []

    def build(self, source, *flags):
        compiler = "mpif90" if source.endswith(".F90") else "mpicc"
        quiet = "-Wno-stringop-overflow"  # MPICH's MPI_STATUSES_IGNORE draws it
        return self.sonde.build(source, *flags, quiet, compiler=f"{compiler}.{self.library}")

    def on_two_hosts(self):
        """They have their own names, networks, boots, clocks and PIDs."""
        need("ip")
        need_namespaces()
        self.around = [TWO_HOSTS]
        self.host_options = ["-H" if self.library == "openmpi" else "-hosts", "alpha,beta"]
        return self

    def run(self, *command, user="any", env=None):
        program, *arguments = *self.around, *command
        env = {**self.env, **(env or {})}
        return self.sonde.run(
            *arguments, program=program, user=user, env=env, stdin=subprocess.DEVNULL
        )

    def launch(self, ranks, *command):
        return [self.launcher, *self.host_options, "-np", str(ranks), *command]

    def record(self, *command, ranks=2, way="outside", options=(), user="any", status=0):
        self.sonde.recordings += 1
        name = f"run{self.sonde.recordings}.sonde"
        recorder = [self.sonde.path, "record", "-o", name, *options]
        if way == "outside":
            done = self.run(*recorder, *self.launch(ranks, *command), user=user)
        else:
            done = self.run(*self.launch(ranks, *recorder, *command), user=user)
        assert status is None or done.returncode == status, done.stderr
        return self.sonde.open(name, done)


def by_call(run, column, *options):
    sums = Counter()
    for row in run.rows("mpi", *options):
        sums[row["call"]] += row[column] or 0
    return +sums


def by_pair(run, column):
    return {f"{row['from']}:{row['to']}": row[column] for row in run.rows("messages")}


def told(run, kind):
    """One kind of the tallies that mpi_tally.h prints."""
    split = (name.partition(":") for name in run.truth)
    return {name: run.truth[f"{kind}:{name}"] for its_kind, _, name in split if its_kind == kind}


def facts(run, view, *options):
    return {row["name"]: row["value"] for row in run.rows(view, *options)}


def export(run, form, *options):
    name = f"{run.name}.{len(list(run.sonde.directory.iterdir()))}.{form}"
    done = run.sonde.run("export", "--format", form, "-o", name, *options, run.name)
    assert done.returncode == 0, done.stderr
    return run.sonde.directory / name


def links(run, *options):
    """Each message's sender, receiver, time of sending and time of receiving, by Pajé's reader."""
    done = subprocess.run(
        [need("pj_dump"), "-l", "9", export(run, "paje", *options)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    rows = (line.split(", ") for line in done.stdout.splitlines())
    return [(row[7], row[8], float(row[3]), float(row[4])) for row in rows if row[0] == "Link"]


def chrome_events(run, *options):
    return json.loads(export(run, "chrome", *options).read_text())["traceEvents"]
