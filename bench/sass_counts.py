"""Reads the step kernels' machine code for sm_90. Needs cuobjdump and nvdisasm on the PATH.

Usage: sass_counts.py [MODULE]. Exits 1 if the shared-base stepper spills registers in plain f32.
"""

import re
import shutil
import subprocess
import sys
from collections import deque
from pathlib import Path

from harness import ROOT

STEP_KERNEL = re.compile(
    r"task_kernel<\w+, ((?:WholeTwinStep|SharedBaseStep|ScanForHits|WideRowStep)<.*>) >\("
)
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(@!?U?P\d\s+)?(\S+)(.*?);")


def dump(module: Path, option: str) -> dict[str, str]:
    """The dump's text for each step kernel."""
    text = subprocess.check_output(["cuobjdump", "-arch", "sm_90", option, module], text=True)
    text = re.sub(r"twinsgd::|gpu::", "", subprocess.check_output(["c++filt"], input=text, text=True))
    parts = (part.split("\n", 1) for part in re.split(r"Function ?:? ", text)[1:])
    return {match[1]: body for name, body in parts if (match := STEP_KERNEL.search(name))}


def update_length(sass: str) -> int:
    """The shortest way from the warp's vote back to it: one update, at a constant step, with no hit."""
    code = INSTRUCTION.findall(sass)
    index = {int(address, 16): i for i, (address, *_) in enumerate(code)}
    vote = next(i for i, (_, _, opcode, _) in enumerate(code) if opcode.startswith("VOTE.ANY"))
    distance, waiting = {vote + 1: 1}, deque([vote + 1])
    while vote not in distance:
        i = waiting.popleft()
        _, predicate, opcode, operands = code[i]
        following = [index[int(operands.split()[-1], 16)]] if opcode.startswith("BRA") else []
        if predicate or "," in operands or not opcode.startswith(("BRA", "EXIT")):
            following.append(i + 1)
        for j in set(following) - set(distance):
            distance[j] = distance[i] + 1
            waiting.append(j)
    return distance[vote]


def main() -> int:
    for tool in ("cuobjdump", "nvdisasm"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not on the PATH; it is in the CUDA toolkit, and conda-forge's cuda-{tool}")
    module = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build/release/lib/twinsgd/libtwinsgd_cuda.so"
    sass, spills = dump(module, "-sass"), False
    print(f"| Kernel | Registers | Stack bytes | Instructions a twin-step |\n{'|---' * 4}|")
    for name, text in sorted(dump(module, "-res-usage").items()):
        usage = dict(re.findall(r"(\w+):(\d+)", text))
        each = ""
        if name.startswith("WholeTwinStep"):
            # A thread holds two twins of up to 16 coordinates, or else 32 coordinates of one.
            each = f"{update_length(sass[name]) * max(int(re.findall('[0-9]+', name)[0]), 16) / 32:g}"
        print(f"| `{name}` | {usage['REG']} | {usage['STACK']} | {each} |")
        spills |= usage["STACK"] != "0" and name.startswith("SharedBaseStep") and "PlainSum<float>" in name
    return 1 if spills else 0


if __name__ == "__main__":
    sys.exit(main())
