"""Counts the launches and copies of one wave of each example, under the emulator. Run scripts/test first."""

import os
import re
import subprocess
import tempfile

from harness import ROOT, program

SETTINGS = ["--set", "replicates=32", "--set", "steps=256"]


def main() -> None:
    module = program().parents[1] / "lib" / "libtwinsgd_cuda_emulated.so"
    env = os.environ | {"TWINSGD_CUDA_MODULE": str(module), "TWINSGD_EMULATED_COUNTS": "1"}
    print(f"| Example | Kernel launches | cuBLAS products | Bytes to the GPU | Bytes back |\n{'|---' * 5}|")
    for name in ("quadratic", "logistic"):
        with tempfile.TemporaryDirectory() as out:
            command = [str(program().with_name("twinsgd_emulated")), "run", f"{ROOT}/examples/{name}.toml"]
            command += ["--backend", "cuda", "--out", out, *SETTINGS]
            log = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stderr
        counts = re.findall(r"\d+", log.rpartition("counts:")[2])
        print(f"| `{name}.toml` | {' | '.join(f'{int(count):,}' for count in counts)} |")


if __name__ == "__main__":
    main()
