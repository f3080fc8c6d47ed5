"""The entry point: reads the options, then prepares the process for the numerical libraries."""

from __future__ import annotations

import os
import sys

from . import environment, options


def main() -> int:
    chosen, callers_environment = options.parse(), dict(os.environ)
    gpu = environment.find_gpu() if "cuda" in chosen.devices else None
    environment.configure(environment.REPOSITORY / "build/peers-cache", use_gpu=gpu is not None)

    from . import comparison  # imports NumPy, which reads its settings once

    try:
        return comparison.run(chosen, gpu, callers_environment)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
