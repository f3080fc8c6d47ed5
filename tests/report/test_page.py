"""Runs the program named by $TWINSGD and checks its pages in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROBE = Path(__file__).with_name("probe.js").read_text(encoding="utf-8")
EXAMPLES = Path(__file__).parents[2] / "examples"
ODD_NAME = '<b>&"x.svm'

QUADRATIC = """
n = 64
steps = 200
replicates = 256
[schedule]
kind = "constant"
eta = {eta}
[model]
kind = "quadratic"
d = 4
H = {{ decay = 1 }}
Sigma = "H"
"""
ONE_POINT = QUADRATIC.format(eta=0.05)

SINGLE_PASS = """
steps = 200
replicates = 1024
sampling = "single-pass"
[schedule]
kind = "lemma-5.2"
[model]
kind = "quadratic"
d = 1
"""

LOGISTIC = f"""
n = 32
steps = 100
replicates = 128
metrics = ["stability_H", "excess_risk", "generalization_gap", "loss_stability"]
[schedule]
eta = 0.1
[model]
kind = "logistic"
data = '{ODD_NAME}'
lambda = 0.1
"""

THREE_KEYS = (
    ONE_POINT
    + """
[[conjecture]]
name = "a conjecture whose name goes on for much longer than any legend has room for, and then some more"
metric = "stability_H"
upper = "1e9"
[sweep]
preconditioner = ["inverse-covariance", [1.0001, 0.9999, 0.12345678, 0.87654321],
  { decay = 0.5, rotate = 123456789 }]
n = [32, 128, 512]
"schedule.eta" = [0.001, 0.01, 0.1, 3.0]
"""
)

# Each experiment, with a figure that its page must have.
EXPERIMENTS = {
    "one-point": (ONE_POINT, "stability_H.svg"),
    "one-key": (ONE_POINT + "[sweep]\nn = [32, 128, 512]", "excess_risk-vs-n.svg"),
    "two-keys": (
        ONE_POINT + '[sweep]\nn = [32, 128, 512]\n"schedule.eta" = [0.001, 0.01, 0.1, 3.0]',
        "excess_risk-heat-map.svg",
    ),
    "words": (
        ONE_POINT + '[sweep]\npreconditioner = ["identity", "inverse-covariance", { power = 0.5 }]',
        "stability_H-vs-preconditioner.svg",
    ),
    "three-keys": (THREE_KEYS, "stability_H-by-n.svg"),
    "ranked": (THREE_KEYS + '[compare]\nmetric = "excess_risk"\nbest_over = ["schedule.eta"]', "ranking.svg"),
    "diverged": (QUADRATIC.format(eta=3.0), "excess_risk.svg"),
    "single-pass": (SINGLE_PASS, "lemma-5.2.svg"),
}


def twinsgd(*arguments):
    done = subprocess.run([os.environ["TWINSGD"], *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def run(config, directory):
    (directory / "config.toml").write_text(config, encoding="utf-8")
    twinsgd("run", directory / "config.toml", "--out", directory / "out")
    return directory / "out"


def read_page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def examine(page, directory, width=1200):
    """What probe.js finds in the page: its `faults`, its count of `figures` and its `text`."""
    if not shutil.which("chromium"):
        pytest.skip("needs the package chromium")
    probed = directory / "probed.html"
    probed.write_text(page.replace("</body>", f"<script>{PROBE}</script></body>"), encoding="utf-8")
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",  # Chromium's own sandbox refuses to start as root, as in a container.
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={directory / 'profile'}",
        f"--window-size={width},900",
        "--dump-dom",
        probed.as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)
    found = re.search(r'<pre id="findings">(.*?)</pre>', done.stdout, re.DOTALL)
    assert found, done.stderr
    return json.loads(html.unescape(found[1]))


@pytest.fixture(scope="module")
def one_point(tmp_path_factory):
    return run(ONE_POINT, tmp_path_factory.mktemp("one-point"))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_nothing_overlaps_is_clipped_is_empty_or_is_fetched(name, tmp_path):
    config, figure = EXPERIMENTS[name]
    folder = run(config, tmp_path)
    findings = examine(read_page(folder), tmp_path)
    files = [path.name for path in (folder / "figures").iterdir()]
    assert findings["faults"] == []
    assert figure in files
    assert findings["figures"] == len(files)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.toml")))
def test_each_example_has_a_sound_page(name, tmp_path):
    # This one is meant for `exact`, and far too large to simulate.
    smaller = [
        "model.d=4",
        "steps=300",
        "compare.reach=0.3",
        "sweep.batch=[1, 4, 16]",
        "sweep.schedule.eta=[0.01, 0.1]",
    ]
    sets = [
        f"--set={setting}" for setting in ["replicates=32", *(smaller if name == "batch-size.toml" else [])]
    ]
    twinsgd("run", EXAMPLES / name, "--out", tmp_path / "out", *sets)
    assert examine(read_page(tmp_path / "out"), tmp_path)["faults"] == []


@pytest.mark.parametrize("curves", [1, 3, 12])
def test_long_names_cover_no_curve_in_a_column_or_a_page(curves, tmp_path):
    name = "method number {}, whose name goes on for far longer than a column is wide"
    cases = "".join(
        f'[[case]]\nname = "{name.format(i)}"\nschedule.eta = {0.02 * (i + 1)}\n' for i in range(curves)
    )
    page = read_page(run(ONE_POINT + cases + "[sweep]\nn = [32, 128]", tmp_path))
    assert [examine(page, tmp_path, width)["faults"] for width in (760, 1200)] == [[], []]


def test_validation_page_has_no_faults_and_opens_with_the_scoreboard(tmp_path):
    twinsgd("validate", "lemma-5.2", "lemma-d.3", "theorem-5.1", "--out", tmp_path / "out")
    page = read_page(tmp_path / "out")
    findings = examine(page, tmp_path)
    assert findings["faults"] == []
    assert findings["figures"] > 0
    assert re.search("<h2>(.*?)</h2>", page)[1] == "Scoreboard"


def test_page_fits_a_narrow_window(one_point, tmp_path):
    assert examine(read_page(one_point), tmp_path, width=760)["faults"] == []


def test_file_name_with_markup_shows_as_text(tmp_path):
    rows = [f"{1 if i % 3 else -1} 1:{i / 10 - 1:.1f} 2:{i % 4 / 4}" for i in range(20)]
    (tmp_path / ODD_NAME).write_text("\n".join(rows) + "\n")
    findings = examine(read_page(run(LOGISTIC, tmp_path)), tmp_path)
    assert ODD_NAME in findings["text"]
    assert findings["faults"] == []


def test_report_command_rewrites_the_page_that_run_wrote(one_point):
    page = read_page(one_point)
    (one_point / "report.html").unlink()
    twinsgd("report", one_point)
    assert read_page(one_point) == page


def test_probe_finds_each_kind_of_planted_fault(one_point, tmp_path):
    planted = """
    <figure><svg width="200" height="90"><svg class="data" x="170" y="40" width="30" height="30"></svg>
      <text x="10" y="20">first</text><text x="20" y="24">second</text><text x="180" y="60">too long</text>
    </svg></figure>
    <div class="scroll"><span class="unbroken" style="margin-left: 2000px">far away</span></div>
    <img src="missing.png">
    """
    findings = examine(read_page(one_point).replace("</body>", planted + "</body>"), tmp_path)
    assert sorted(findings["faults"]) == [
        "clipped: far away",
        "clipped: too long",
        "covers data: too long",
        "empty: firstsecondtoo long",
        "fetched: missing.png",
        "overlap: first | second",
    ]
