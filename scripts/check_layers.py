"""Fails if a file includes one from a folder that is not below its own."""

import re
import sys
from pathlib import Path

# From the bottom up. A folder may include those on earlier lines.
LAYERS = [
    ["include/twinsgd"],
    ["kernels/core"],
    ["kernels/cpu", "kernels/cuda"],
    ["src/support"],
    ["src/data", "src/store", "src/training"],
    ["src/document"],
    ["src/geometry"],
    ["src/models", "src/schedules", "src/stages"],
    ["src/experiment"],
    ["src/problem"],
    ["src/theory"],
    ["src/engine", "src/report"],
    ["src/compare", "src/pairs"],
    ["src/commands"],
    ["src/search"],
    ["src/validate"],
    ["src/cli"],
]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}
ROOTS = ["include", "kernels", "src"]


def folder_of(path: Path) -> str:
    return "/".join(path.parts[:2])


def faults_in(root: Path, path: Path) -> list[str]:
    own = folder_of(path)
    if own not in HEIGHTS:
        return [f"{path}: is in no layer; add its folder to {Path(__file__).name}"]
    faults = []
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (root / path).read_text(), re.MULTILINE):
        places = [(root / base / name).resolve() for base in (path.parent, "", "include", "src")]
        found = next((place for place in places if place.is_file()), None)
        other = folder_of(found.relative_to(root)) if found else own
        if other != own and HEIGHTS.get(other, len(LAYERS)) >= HEIGHTS[own]:
            faults.append(f"{path}: includes {name}, but {other} is not below {own}")
    return faults


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    paths = sorted(path.relative_to(root) for top in ROOTS for path in (root / top).rglob("*"))
    sources = [path for path in paths if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")]
    faults = [fault for path in sources for fault in faults_in(root, path)]
    print("\n".join(faults), end="")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
