"""The threaded parts, under ThreadSanitizer. A race that it sees ends the program with another exit code."""

import pytest

POOL = "model={ kind = 'logistic', data = { rows = 2500, d = 8 } }"
DENSE = "model={ d = 400, H = { decay = 1, rotate = 1 } }"


@pytest.fixture
def watched(cli):
    # The sanitizer of g++ 12 needs the fixed addresses that setarch gives it.
    program = cli.folder / "watched"
    program.write_text(f'#!/bin/sh\nexec setarch -R "{cli.path.with_name("twinsgd_tsan")}" "$@"\n')
    program.chmod(0o755)
    cli.path = program
    cli.env["TSAN_OPTIONS"] = "halt_on_error=1"
    return cli


@pytest.mark.parametrize(
    "settings",
    [
        ["sweep.seed={ from = 1, to = 40, count = 40 }", "target_error=0.03"],
        [POOL, "sweep.schedule.eta=[0.01, 0.02, 0.05, 0.1]", "sweep.n=[50, 200]", "replicates=600"],
        [DENSE, "sweep.seed=[1, 2, 3]", "steps=4", "replicates=64"],
        [POOL, "preconditioner.estimate=hessian", "sweep.preconditioner.power=[1, 0.5]", "steps=8"],
        ["sweep.schedule.eta=[0.1, 0.2]", "sweep.n=[9, 20]", "compare={ metric = 'excess_risk' }"],
    ],
)
def test_a_sweep_has_no_race_and_gives_the_bytes_of_one_thread(watched, settings):
    many, one = (watched.run(watched.config(), n, "--threads", n, settings=settings) for n in ("6", "1"))
    assert many.tables() == one.tables()


def test_a_stop_has_no_race(watched):
    settings = ["sweep.seed=[1, 2, 3]", "replicates=1e9"]
    watched.interrupt(watched.run_arguments(watched.config(), "out", "--threads", 6, settings=settings), 1.5)
    assert {row["status"] for row in watched.out("out").rows("points")} == {"partial"}


def test_a_search_has_no_race(watched):
    text = "n = 4\nsteps = 2\nmodel.d = 1\noptimizer = 'adam'\ntwins = 1\n"
    text += "search.schedule.eta = { from = 0.1, to = 1 }\n"
    text += "conjecture = { name = 'mine', metric = 'stability_H', upper = '1' }"
    watched.call("search", watched.config(text), "mine", "--threads", 6, "--out", "out")
    assert (watched.folder / "out" / "worst.toml").exists()
