"""Counts what can be counted of the CUDA kernels without a GPU. Needs cuobjdump and nvdisasm on the PATH.

Usage: sass_counts.py [MODULE]. Exits 1 if any sm_90 kernel has a stack frame where it should have none.
"""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from harness import ROOT

STEP_KERNEL = re.compile(r"step_kernel<(\w+), (.+?), (\d+), (\d+), (\w+), (\w+)>")
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(@!?U?P\d\s+)?(\S+)(.*?);")
PRECISIONS = {
    "PlainUpdate<float>": "f32",
    "CompensatedUpdate": "f32, compensated",
    "PlainUpdate<double>": "f64",
}
Code = list[tuple[int, bool, str, str]]  # address, predicated, opcode, operands


def dump(module: Path, option: str) -> dict[str, str]:
    """The dump's text for each kernel, by demangled name."""
    text = subprocess.check_output(["cuobjdump", "-arch", "sm_90", option, module], text=True)
    text = subprocess.check_output(["c++filt"], input=text, text=True).replace("twinsgd::", "")
    return dict(part.split("\n", 1) for part in re.split(r"Function ?:? ", text)[1:])


def update_path(code: Code) -> list[str]:
    """The longest path once round the loop over updates that meets no hit, with inner loops taken once.

    That loop starts by reading the tape from shared memory, and only a hit leads to a second vote.
    """
    index = {address: i for i, (address, *_) in enumerate(code)}
    targets = {
        i: index[int(rest.split()[-1], 16)] for i, (_, _, op, rest) in enumerate(code) if op.startswith("BRA")
    }
    tape = next(i for i, (_, _, op, _) in enumerate(code) if op.startswith("LDS"))
    end = min(i for i, target in targets.items() if target <= tape < i)

    @cache
    def longest(i: int, votes: int) -> tuple[str, ...] | None:
        _, predicated, op, rest = code[i]
        votes += op.startswith("VOTE")
        if votes > 1:
            return None
        if i == end:
            return (op,)
        jumps = [targets[i]] if i < targets.get(i, 0) <= end else []
        falls = [i + 1] if i not in targets or predicated or "," in rest else []
        paths = [path for following in jumps + falls if (path := longest(following, votes)) is not None]
        return (op, *max(paths, key=len)) if paths else None

    return list(longest(targets[end], 0) or ())


def main() -> int:
    for tool in ("cuobjdump", "nvdisasm"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not on the PATH; it is in the CUDA toolkit, and conda-forge's cuda-{tool}")
    sys.setrecursionlimit(100_000)
    module = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build/release/lib/twinsgd/libtwinsgd_cuda.so"
    usage = {
        name.rstrip(":"): dict(re.findall(r"(\w+):(\d+)", text))
        for name, text in dump(module, "-res-usage").items()
    }
    rows = []
    for name, text in dump(module, "-sass").items():
        if match := STEP_KERNEL.search(name):
            model, update, width, twins, base, wide = match.groups()
            path = update_path(
                [(int(a, 16), bool(p), op, rest) for a, p, op, rest in INSTRUCTION.findall(text)]
            )
            holds = f"{int(base == 'true')} + {twins}{', block-wide' if wide == 'true' else ''}"
            counts = [
                sum(op.startswith(kinds) for op in path)
                for kinds in (("FFMA", "DFMA"), ("LDG", "LD."), ("SHFL",))
            ]
            cells = [
                model.lower(),
                PRECISIONS[update],
                width,
                holds,
                usage[name]["REG"],
                usage[name]["STACK"],
                len(path),
                *counts,
                sum(op.startswith(("LDG", "LD.")) and ".128" in op for op in path),
            ]
            rows.append("| " + " | ".join(map(str, cells)) + " |")
    print("| Model | Precision | Coordinates | Base + twins | Registers | Stack ", end="")
    print("| Instructions | Multiply-adds | Loads | Shuffles | 128-bit loads |")
    print("|---" * 11 + "|", *sorted(rows), sep="\n")
    # Choosing twins indexes a small array, and a block-wide group has only 128 registers a thread.
    framed = [
        name
        for name, use in usage.items()
        if int(use["STACK"]) > 0 and "ChooseTwins" not in name and "true, true>" not in name
    ]
    print(f"\n{len(usage)} kernels; others with a stack frame: {framed or 'none'}")
    return 1 if framed else 0


if __name__ == "__main__":
    sys.exit(main())
