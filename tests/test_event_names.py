"""The names of events, `sonde events`, and what is refused."""
import csv
import json
import os
import shlex

import pytest

from harness import ROOT, own_mounts

pytestmark = pytest.mark.computing


def listed(sonde, *words, **options):
    done = sonde.run("events", "--format", "json", *words, **options)
    assert done.returncode == 0, done.stderr
    return {row["event"]: row for row in json.loads(done.stdout)["rows"]}


def encodings(rows):
    return {name: row["encoding"].split(",precise")[0] for name, row in rows.items()}


def can(sonde, build, kind, user="any"):
    return sonde.run(kind, program=build("can_count.c"), user=user).returncode == 0


@pytest.mark.parametrize("user", ["root", "user", "denied", "killed"])
def test_the_list_is_what_works_for_this_user(sonde, build, user):
    rows = listed(sonde, user=user)
    kinds = {
        "page-faults": "faults",
        "context-switches": "switches",
        "cycles": "cycles",
        "PAPI_TOT_CYC": "cycles",
        "mem:ADDRESS[/LEN][:rw]": "watchpoints",
    }
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 11):
        del kinds["context-switches"]
    works = {kind: can(sonde, build, kind, user) for kind in set(kinds.values())}
    assert {name for name in kinds if name in rows} == {n for n in kinds if works[kinds[n]]}
    everything = listed(sonde, "--all", user=user)
    assert {name for name, row in everything.items() if not row["reason"]} == set(rows)
    assert kinds.keys() <= everything.keys()


def test_the_formats_agree(sonde):
    rows = listed(sonde, "--all", "software")
    text = sonde.run("events", "--all", "software").stdout.splitlines()
    lines = sonde.run("events", "-a", "software", "--format=csv").stdout.splitlines()
    table = csv.DictReader(lines)
    assert [line.split()[0] for line in text[1:]] == [row["event"] for row in table] == list(rows)
    assert set(listed(sonde, "--all", "or-fault")) == {"minor-faults", "major-faults"}


def test_aliases_and_presets_mean_the_generic_event(sonde):
    meanings = {
        "cpu-cycles": ("cycles", "type=0,config=0x0"),
        "cycles:u": ("cycles", "type=0,config=0x0"),
        "cycles:k": (None, "type=0,config=0x0"),
        "PAPI_TOT_INS": ("instructions", "type=0,config=0x1"),
        "PAPI_BR_MSP": ("branch-misses", "type=0,config=0x5"),
        "PAPI_L1_DCM": ("L1-dcache-load-misses", "type=3,config=0x10000"),
        "llc-stores": ("LLC-stores", "type=3,config=0x102"),
        "dTLB-load-misses": ("dTLB-load-misses", "type=3,config=0x10003"),
        "r01c2": (None, "type=4,config=0x1c2"),
        "mem:0000000000404040/8": (None, "type=5,config=0x0,config1=0x404040,config2=0x8"),
    }
    if os.path.exists("/sys/bus/event_source/devices/cpu_atom"):
        pytest.skip("a hybrid processor has two encodings for each")
    rows = listed(sonde, *meanings)
    found = {name: (rows[name]["meaning"], code) for name, code in encodings(rows).items()}
    assert found == meanings


# The codes are those of the makers' manuals: the unit mask above the event number.
@pytest.mark.parametrize(
    "processor, codes",
    [
        (
            "skx",
            {
                "L2_RQSTS:MISS": "0x3f24",
                "PAPI_L2_TCM": "0x3f24",
                "skx::INST_RETIRED:ANY_P:c=2:i": "0x28000c0",
                "OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE": "0x1b7,config1=0x10001",
            },
        ),
        (
            "amd64_fam10h_barcelona",
            {
                "CPU_CLK_UNHALTED": "0x76",
                "RETIRED_SSE_OPERATIONS:DOUBLE_MUL_OPS": "0x1003",
                "PAPI_L2_DCM": "0x27e",
            },
        ),
    ],
)
def test_native_names(sonde, processor, codes):
    env = {"LIBPFM_FORCE_PMU": processor}
    if "install the package libpfm4" in sonde.run("events", "native", env=env).stderr:
        pytest.skip("Sonde has no libpfm4; scripts/deps installs it")
    found = encodings(listed(sonde, *codes, env=env))
    assert {name: code.partition(",config=")[2] for name, code in found.items()} == codes
    every = listed(sonde, "--all", "native", env=env)
    assert len(every) > 300 and sum(not row["encoding"] for row in every.values()) < len(every) / 5
    name = next(iter(codes))
    assert f"did you mean '{name}'" in sonde.run("record", "-e", name[1:], "true", env=env).stderr
    assert "libpfm4 says" in sonde.run("record", "-e", name + ":NO", "true", env=env).stderr


@pytest.fixture
def hybrid(sonde):
    """Runs Sonde where sysfs shows two kinds of core, and a unit that counts page faults."""
    files = {
        "cpu_core/type": "4",
        "cpu_core/cpus": "0",
        "cpu_core/format/event": "config:0-7,32-35",
        "cpu_core/format/umask": "config:8-15",
        "cpu_core/format/inv": "config:23",
        "cpu_core/format/ldlat": "config1:0-15",
        "cpu_core/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
        "cpu_atom/type": "10",
        "cpu_atom/cpus": "1",
        "cpu_atom/format/event": "config:0-7",
        "cpu_atom/events/mem-loads": "event=0xd0",
        "soft/type": "1",
        "soft/format/event": "config:0-3",
        "soft/format/spare": "config1:0-3",
        "soft/events/touches": "event=2",
    }

    def run(*arguments, changes={}):
        for name, text in {**files, **changes}.items():
            (sonde.directory / "units" / name).parent.mkdir(parents=True, exist_ok=True)
            (sonde.directory / "units" / name).write_text(text + "\n")
        command = shlex.join(map(str, [sonde.path, *arguments]))
        script = f"mount --bind units /sys/bus/event_source/devices && exec {command}"
        unshare, *options = own_mounts()
        return sonde.run(*options, "sh", "-c", script, program=unshare)

    return run


def test_a_hybrid_processor_counts_on_each_kind_of_core(sonde, build, hybrid):
    if can(sonde, build, "cycles"):
        pytest.skip("this machine's counter unit would take some of the made-up codes")
    codes = {
        "instructions": "type=0,config=0xa00000001 type=0,config=0x400000001",
        "mem-loads": "type=10,config=0xd0 type=4,config=0x1cd,config1=0x3",
        "cpu_core/mem-loads,ldlat=30/u": "type=4,config=0x1cd,config1=0x1e",
        "cpu_core/event=0x1c2,umask=4,inv/": "type=4,config=0x1008004c2",
    }
    rows = json.loads(hybrid("events", "--format", "json", *codes).stdout)["rows"]
    assert {row["event"]: row["encoding"] for row in rows} == codes
    assert "'umask' has 8 bits" in hybrid("record", "-e", "cpu_core/umask=256/", "true").stderr
    assert "did you mean 'umask'" in hybrid("record", "-e", "cpu_core/umsk=1/", "true").stderr


@pytest.mark.parametrize("sampler", ["perf", "external"])
def test_the_parts_of_a_units_event_add_up(sonde, build, hybrid, sampler):
    """Each kind of core is made to count page faults, so that the sum is twice their number."""
    sonde.require_sampler("any", sampler)
    changes = {f"cpu_{kind}/type": "1" for kind in ("core", "atom")}
    changes.update({f"cpu_{kind}/events/twice": "event=2" for kind in ("core", "atom")})
    terms = "soft/touches,spare=0/"
    program = build("events.c", "-no-pie", f"-I{ROOT / 'include'}")
    options = "-o", "run.sonde", "--sampler", sampler, "-e", f"{terms}@50,twice@50"
    done = hybrid("record", *options, program, "faults", changes=changes)
    assert done.returncode == 0, done.stderr
    run = sonde.open("run.sonde", done)
    assert run.total("touch", f"{terms}.self") == pytest.approx(run.truth["touch"], rel=0.05)
    assert run.total("touch", "twice.self") == pytest.approx(2 * run.truth["touch"], rel=0.05)
    assert "estimate" not in run.warnings


def refusal(sonde, *options, status, **how):
    done = sonde.run("record", *options, "touch", "ran", **how)
    assert done.returncode == status, done.stderr
    assert len(done.stderr.splitlines()) == 1 and not os.listdir(sonde.directory)
    return done.stderr


@pytest.mark.parametrize(
    "events, message",
    [
        ("cycels", "did you mean 'cycles'"),
        ("page_faults", "did you mean 'page-faults'"),
        ("dcache", "did you mean 'L1-dcache-loads' or 'L1-dcache-load-misses'"),
        ("PAPI_TOT_CY", "did you mean 'PAPI_TOT_CYC'"),
        ("zzzzzzzz", "'sonde events' lists"),
        ("", "an event is missing at character 1"),
        ("faults,,cs", "an event is missing at character 8"),
        ("faults,@5", "an event is missing at character 8"),
        ("faults@0", "'0' at character 8 is no period"),
        ("cs,faults@1.5", "'1.5' at character 11 is no period"),
        ("faults@-1", "'-1' at character 8 is no period"),
        ("faults@99999999999G", "is no period"),
        ("faults,faults@2", "named twice"),
        (",".join(f"r{code}" for code in range(17)), "'r16' is one event more than the 16"),
        ("mem:counter", "'counter' is no address"),
        ("mem:0x1000/3", "write 1, 2, 4 or 8"),
        ("mem:0x1004/8", "no multiple of the length 8"),
        ("mem:0x1000:z", "'z' is no kind of access"),
        ("software/config=2", "between two slashes"),
        ("sofware/config=2/", "unknown counter unit 'sofware'"),
    ],
)
def test_a_wrong_list_is_pointed_at(sonde, events, message):
    assert message in refusal(sonde, "-e", events, status=2)


@pytest.mark.parametrize(
    "user, options, message",
    [
        ("denied", "-e page-faults", "a seccomp filter denies perf_event_open"),
        ("killed", "-e page-faults --sampler timer", "a seccomp filter denies perf_event_open"),
        ("user", "-e mem:0x1000:r", "write ':rw'"),
        ("user", "-e mem:8,mem:16,mem:24,mem:32,mem:40", "watch fewer places"),
    ],
)
def test_what_cannot_be_counted_is_refused_before_the_start(sonde, user, options, message):
    assert message in refusal(sonde, *options.split(), status=125, user=user)


@pytest.mark.parametrize(
    "user, kind, is_there, options, message",
    [
        ("any", "cycles", False, "-e PAPI_TOT_CYC", "this machine has no counter unit"),
        ("user", "switches", False, "-e context-switches", "perf_event_paranoid set to 1"),
        ("root", "switches", True, "-e cs --sampler perf", "use --sampler external"),
    ],
)
def test_a_refusal_has_the_remedy(sonde, build, user, kind, is_there, options, message):
    if not can(sonde, build, "faults", user) or can(sonde, build, kind, user) != is_there:
        pytest.skip(f"needs perf events, {'with' if is_there else 'without'} {kind}")
    assert message in refusal(sonde, *options.split(), status=125, user=user)


def test_an_event_that_opens_and_never_counts_is_refused(sonde, build):
    sonde.require_sampler("any", "perf")
    done = sonde.run(sonde.path, "record", "-e", "faults", "true", program=build("silence_perf.c"))
    assert done.returncode == 125 and "opens but never counts" in done.stderr
