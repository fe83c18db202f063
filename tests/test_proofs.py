"""The lock-free parts: their models under Spin, with the memory orders that the C source has, and
the code itself under ThreadSanitizer."""
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT, TIMEOUT, need
from sanitizers import run_sanitized

pytestmark = pytest.mark.computing

SOURCES = ROOT / "src"

# The models' name for each memory order in a function, as they stand in the source.
SITES = {
    "unwind/recipe_cache.c": {
        "intern": ["ENTRY_LOAD", "COUNT_LOAD", "COUNT_ADD", "ENTRY_SWAP", "ENTRY_SWAP_FAILED"],
        "recipe_cache_add": ["SLOT_EXCHANGE"],
    },
    "unwind/recipe_cache.h": {"recipe_cache_find": ["SLOT_LOAD"]},
    "format/writer.c": {
        "committed_so_far": ["FLUSH_LOAD"],
        "seal_chunk": ["SEAL_STORE"],
        "fill_header": ["MAGIC_STORE"],
        "stream_space": ["RESERVE_FENCE"],
        "stream_commit": ["COMMIT_STORE"],
    },
    "format/reader.c": {
        "read_header": ["MAGIC_LOAD", "SEAL_LOAD", "COMMITTED_LOAD"],
        "find_used": ["FOUND_FENCE"],
    },
    "base/lock.h": {
        "lock_try": ["LOCK_TRY"],
        "lock_acquire": ["LOCK_WAIT"],
        "lock_release": ["LOCK_RELEASE"],
    },
}

# Steps of the protocol that a model can leave out, to show that they are needed.
STEPS = ["HEADER_FIRST", "LOOK_AGAIN"]

MODELS = {
    "cache": ["unwind/recipe_cache.pml"],
    "mapped": ["format/writer.pml", "-DBUFFERED=0"],
    "buffered": ["format/writer.pml", "-DBUFFERED=1"],
}

# A model, and what it must fail without.
WEAKENINGS = [
    ("cache", "ENTRY_LOAD", "ACQUIRE"),
    ("cache", "ENTRY_SWAP", "RELEASE"),
    ("cache", "ENTRY_SWAP_FAILED", "ACQUIRE"),
    ("cache", "SLOT_EXCHANGE", "RELEASE"),
    ("cache", "SLOT_EXCHANGE", "ACQUIRE"),
    ("cache", "SLOT_LOAD", "ACQUIRE"),
    ("mapped", "MAGIC_STORE", "RELEASE"),
    ("mapped", "RESERVE_FENCE", "RELEASE"),
    ("mapped", "COMMIT_STORE", "RELEASE"),
    ("mapped", "SEAL_STORE", "RELEASE"),
    ("mapped", "MAGIC_LOAD", "ACQUIRE"),
    ("mapped", "SEAL_LOAD", "ACQUIRE"),
    ("mapped", "COMMITTED_LOAD", "ACQUIRE"),
    ("mapped", "FOUND_FENCE", "ACQUIRE"),
    ("mapped", "LOOK_AGAIN", "STEP"),
    ("buffered", "COMMIT_STORE", "RELEASE"),
    ("buffered", "FLUSH_LOAD", "ACQUIRE"),
    ("buffered", "LOCK_TRY", "ACQUIRE"),
    ("buffered", "LOCK_WAIT", "ACQUIRE"),
    ("buffered", "LOCK_RELEASE", "RELEASE"),
    ("buffered", "HEADER_FIRST", "STEP"),
]

FUNCTION = re.compile(r"^\w[^\n(;]*?(\w+)\([^{};]*\)\n\{\n(.*?)^\}", re.M | re.S)
# An order that is spelled out, or an operation that is seq_cst by default.
ORDER = re.compile(
    r"(?:memory_order_|__ATOMIC_)(\w+)"
    r"|\batomic_(?:load|store|exchange|fetch_[a-z]+|compare_exchange_(?:weak|strong))\("
)


def orders_in_the_source():
    orders = {}
    for path, functions in SITES.items():
        text = re.sub(r"//.*", "", (SOURCES / path).read_text())
        found = {name: ORDER.findall(body) for name, body in FUNCTION.findall(text)}
        assert {name: len(each) for name, each in found.items() if each} == {
            name: len(sites) for name, sites in functions.items()
        }, f"the atomic operations of {path} have changed, and its model must follow"
        for name, sites in functions.items():
            for site, order in zip(sites, map(str.upper, found[name])):
                orders[site] = "ACQ_REL" if order in ("", "SEQ_CST") else order
    return orders


def definitions():
    yield "#define STEP 1\n"
    for site, order in {**orders_in_the_source(), **dict.fromkeys(STEPS, "STEP")}.items():
        for number, (_, weakened, part) in enumerate(WEAKENINGS, 1):
            if weakened == site:
                order += f" & ~(weakened == {number} -> {part} : 0)"
        yield f"#define {site} ({order})\n"


@pytest.fixture(scope="module")
def verify(tmp_path_factory):
    """Searches all states of a model, and returns Spin's report."""
    directories = {}

    def search(model, weakening=0):
        if model not in directories:
            directory = tmp_path_factory.mktemp(model)
            (directory / "orders.pml").write_text("".join(definitions()))
            source, *options = MODELS[model]
            for command in (
                [need("spin"), "-E-I.", *options, "-a", SOURCES / source],
                [need("gcc"), "-O0", "-w", "-DSAFETY", "-DNOFAIR", "pan.c", "-o", "pan"],
            ):
                subprocess.run(command, cwd=directory, check=True)
            directories[model] = directory
        return subprocess.run(
            ["./pan", "-n", "-w22"],
            cwd=directories[model],
            env={**os.environ, "WEAKEN": str(weakening)},
            stdout=subprocess.PIPE,
            text=True,
            timeout=TIMEOUT,
        ).stdout

    return search


@pytest.mark.parametrize("model", MODELS)
def test_the_model_holds(verify, model):
    report = verify(model)
    print(report)
    assert "errors: 0" in report
    assert "Search not completed" not in report and "depth too small" not in report


@pytest.mark.parametrize("weakening", WEAKENINGS, ids="-".join)
def test_and_fails_when_weakened(verify, weakening):
    report = verify(weakening[0], WEAKENINGS.index(weakening) + 1)
    print(report)
    assert "assertion violated" in report
    assert "each<" not in report, "the model ran out of messages, which proves nothing"


def test_the_code_has_no_race():
    done = run_sanitized(BUILD / "tests" / "test_races")
    assert done.returncode == 0 and "ThreadSanitizer" not in done.stdout, done.stdout
