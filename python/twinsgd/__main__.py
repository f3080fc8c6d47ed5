"""The `twinsgd` command: hands over to the program in the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("bin") / "twinsgd"
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
