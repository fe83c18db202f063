"""Holds the instructions of another processor against the text that its objdump gives them: their
bounds, their transfers and targets, and for AArch64 their arithmetic.

Usage: foreign_check.py TARGET BINARY...
"""
import re
import subprocess
import sys
from collections import Counter

from harness import BUILD
from objdump_check import print_comparisons

CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
# The first that matches objdump's text says what it does. "away" is a return or an indirect jump,
# and "maybe" the same under a condition.
TRANSFERS = {
    "aarch64": [
        (r"bl |blr", "call"),
        (r"b |b\.(al|nv)", "jump"),
        (r"bc?\.|[ct]bn?z ", "branch"),
        (r"br(a[ab]z?)? |e?ret|drps|brk |hlt|udf", "away"),
    ],
    "arm": [
        (r"b(\.[nw])? |bx pc", "jump"),
        (rf"b{CONDITION}(\.[nw])? |cbn?z ", "branch"),
        (rf"blx?{CONDITION}? ", "call"),
        (rf"bx{CONDITION} |(pop|ldm\w*?){CONDITION}(\.w)? .*pc}}", "maybe"),
        (rf"(ldr|mov|add){CONDITION}(\.w)? pc,", "maybe"),
        (r"bx |tb[bh] |udf|(pop|ldm).*pc}|(ldr|mov|add|sub)(\.w)? pc,", "away"),
    ],
    "mips": [
        (r"bltzal zero", "none"),
        (r"(bal|jal|jalr|b..zal) ", "call"),
        (r"[bj] ", "jump"),
        (r"b(eq|ne|[lg][te]z|c1)", "branch"),
        (r"jr |break|teq zero,zero", "away"),
    ],
    "powerpc": [
        (r"bla? |bcl |b\w*(ctr|lr)l", "call"),
        (r"ba? ", "jump"),
        (r"(blr|bctr|trap)$", "away"),
        (r"b\w+(lr|ctr)", "maybe"),
        (r"b(d|eq|ne|[lg][te]|so|ns|c )", "branch"),
    ],
    "i686": [
        (r"call", "call"),
        (r"(notrack )?jmp \*|(repz )?ret|hlt|ud2|int3", "away"),
        (r"jmp", "jump"),
        (r"j|loop|xbegin", "branch"),
    ],
}
FILLER = re.compile(r"nop|udf #0|\.(word|long|short|byte)|movs r0, r0|andeq r0, r0|ori r2,r2,0")
FILLER_I386 = re.compile(r"lea 0x0\(|xchg %ax|add %al,\(%eax\)")

# AArch64's mnemonics: the kind, and the flops for each element of the result.
FLOPS = [
    (r"bfmmla", "fma", 8),
    (r"bfdot|fmmla", "fma", 4),
    (r"b?fn?(ml[as]|mad|msub|msb)|fcmla|frecps|frsqrts|ftmad", "fma", 2),
    (r"fn?mul|fscale|ftsmul", "multiply", 1),
    (r"fdiv|fsqrt|frecp[ex]|frsqrte", "divide", 1),
    (r"fc?add|fsub|fm(ax|in)|fabd", "add", 1),
]
BITS = {"b": 8, "h": 16, "s": 32, "d": 64}


def expected_flops(text):
    """The kind, flops, precision and width of an AArch64 instruction; None if it has no flops."""
    name, _, operands = text.partition(" ")
    kind, each = next((rest for pattern, *rest in FLOPS if re.match(pattern, name)), (None, 0))
    if not kind:
        return None
    vector = re.search(r"[vz]\d+\.(\d*)([bhsd])", operands)
    if re.match(r"[hsd]\d", operands) and not re.search("[^i]v$|p$|adda", name):
        return kind, each, int(operands[0] == "d"), 0
    lanes = int(vector[1] or 128 // BITS[vector[2]])
    reduces = operands[0] in "hsd" and name != "fadda"
    return kind, each * (lanes - reduces), int(vector[2] == "d"), lanes * BITS[vector[2]]


def expected_accesses(text):
    if re.match(r"cas|swp|(ld|st)(add|clr|eor|set|[su]max|[su]min)", text):
        return 1, 1
    return int(text.startswith("ld")), int(text.startswith("st"))


def read_objdump(target, binary):
    command = [f"{target}-objdump", "-dz", "--insn-width=16", binary]
    for line in subprocess.check_output(command, text=True).splitlines():
        address, _, rest = line.partition(":\t")
        raw, _, text = rest.partition("\t")
        if text:
            yield int(address, 16), len(raw.replace(" ", "")) // 2, " ".join(text.split())


def read_sonde(binary):
    command = [BUILD / "tests" / "print_instructions", binary, "meaning"]
    lines = (line.split("\t") for line in subprocess.check_output(command, text=True).splitlines())
    return {int(address, 16): rest for address, *rest in lines}


def transfer_differs(rules, address, text, meaning):
    transfer, is_conditional, target = meaning.split()
    expected = next((kind for pattern, kind in rules if pattern.match(text)), "none")
    named = re.search(r"(?:^\S+ |[ ,])([0-9a-f]+) <", text.partition(" // ")[0])
    if expected == "call" and transfer == "end":
        transfer = "call"  # of what never returns
    if expected == "call" and named and int(named[1], 16) - address in (4, 5, 8):
        return transfer not in ("none", "call")  # it may only ask for its own address
    if expected in ("away", "maybe"):
        is_away = transfer in ("end", "indirect") or (transfer == "jump" and text == "jr t9")
        return not is_away or int(is_conditional) != (expected == "maybe")
    # POWER's local entry lies two instructions into its function.
    is_elsewhere = (
        expected != "none" and named and int(named[1], 16) - int(target, 16) not in (0, 8)
    )
    return transfer != expected or is_elsewhere


def arithmetic_differs(text, counts):
    kind, *numbers = counts.split()
    flops, is_double, bits, loads, stores = map(int, numbers)
    found = (kind, flops, is_double, bits) if flops else None
    # objdump has no text for these, and tags and whole blocks are no operands like others.
    if re.match(r"\.inst|(ld|stz?2?)g|(ld|st)64b|cpy[fpme]|set[gpme]", text) or "za" in text:
        return False
    return found != expected_flops(text) or (loads, stores) != expected_accesses(text)


def compare(target, binary):
    """Counts objdump's instructions by how Sonde has them, and lists those that differ."""
    family = next(name for name in TRANSFERS if target.startswith(name))
    rules = [(re.compile(pattern), kind) for pattern, kind in TRANSFERS[family]]
    ours, counts, differences = read_sonde(binary), Counter(), []
    for address, length, text in read_objdump(target, binary):
        our_length, our_text, meaning, effort = ours.get(address, (0, "", "", ""))
        is_data = our_text.startswith((".word", ".short", ".byte"))
        if (FILLER.match(text) or FILLER_I386.match(text)) and (is_data or not our_text):
            kind = "data or padding"
        elif is_data:
            kind = "data that objdump decodes"
        elif int(our_length) != length or text.startswith(".word"):
            kind = "other bounds"
        elif ".inst" not in text and transfer_differs(rules, address, text, meaning):
            kind = "other transfer"
        elif family == "aarch64" and arithmetic_differs(text, effort):
            kind = "other arithmetic"
        else:
            kind = "same, shown as a number" if our_text.startswith(".inst") else "same"
        counts[kind] += 1
        if kind.startswith("other"):
            differences.append(f"{address:#x} {kind}: {text} | {our_text} | {meaning} | {effort}")
    return counts, differences


if __name__ == "__main__":
    sys.exit(print_comparisons(sys.argv[2:], lambda binary: compare(sys.argv[1], binary)))
