"""Adds to pinned.json each case of pinned.toml that it lacks. Usage: pin.py PROGRAM"""

import csv
import json
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

HERE = Path(__file__).parent
ALL_METRICS = ["stability_H", "stability_Pinv", "stability_I", "excess_risk"]
ALL_METRICS += ["generalization_gap", "loss_stability", "empirical_excess_risk"]


def inline(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    return json.dumps(ALL_METRICS if value == "all" else value)


def record(program, settings):
    text = "".join(f"{key} = {inline(value)}\n" for key, value in settings.items())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.toml").write_text(text)
        command = [program, "run", "case.toml", "--out", ".", "--backend", "cpu"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        rows = list(csv.DictReader(Path(folder, "results.csv").read_text().splitlines()))
        (key,) = sqlite3.connect(Path(folder, "store.sqlite")).execute("SELECT key FROM points").fetchone()
    moments = {name: [float(f"{float(row[name]):.12g}") for row in rows] for name in ("mean", "stderr")}
    return {"experiment": text, "key": key, **moments}


common = tomllib.loads((HERE / "pinned.toml").read_text())
pinned = json.loads((HERE / "pinned.json").read_text())
for name, case in common.pop("cases").items():
    if name not in pinned:
        pinned[name] = record(Path(sys.argv[1]).resolve(), common | case)
lines = (f"{json.dumps(name)}: {json.dumps(case)}" for name, case in pinned.items())
(HERE / "pinned.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
