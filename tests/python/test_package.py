"""The Python package gives what the command line gives."""

import gc
import os
import signal
import threading
import time

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import twinsgd

matplotlib.use("Agg")
SMALL = {"n": 64, "steps": 200, "replicates": 700, "checkpoints": 5, "schedule": {"eta": 0.05}}
QUIET = {"backend": "cpu", "progress": False}


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    features = random.normal(size=(40, 3)) * (random.random((40, 3)) < 0.7)
    return features, (features[:, 0] + random.normal(size=40) > 0).astype(int)


def test_a_path_a_dict_and_an_array_give_the_command_lines_bytes(cli):
    expected = cli.run(cli.config(), "cli").tables()
    twinsgd.run(cli.folder / cli.config(), out=cli.folder / "path", **QUIET)
    twinsgd.run(SMALL | {"model": {"d": np.int64(4), "H": {"decay": 1}}}, out=cli.folder / "dict", **QUIET)
    twinsgd.run(SMALL, H=np.diag(1 / np.arange(1, 5)), out=cli.folder / "array", **QUIET)
    assert [cli.out(name).tables() for name in ("path", "dict", "array")] == [expected] * 3
    loaded = twinsgd.load(cli.folder / "cli")
    assert list(loaded.results["mean"]) == [float(row["mean"]) for row in cli.out("cli").rows("results")]


def test_dense_sparse_pandas_and_file_data_agree(data, tmp_path):
    features, labels = data
    np.save(tmp_path / "data.npy", np.column_stack([features, labels]))
    frame = pd.DataFrame(features, columns=["a", "b", "c"])
    expected = twinsgd.run(SMALL, data=data, **QUIET).results
    for same in [
        (scipy.sparse.csr_matrix(features), labels == 1),
        (np.asfortranarray(features), 2.0 * labels - 1),
        (frame, pd.Series(labels).map({0: "no", 1: "yes"})),
        tmp_path / "data.npy",
    ]:
        pd.testing.assert_frame_equal(twinsgd.run(SMALL, data=same, **QUIET).results, expected)
    assert twinsgd.inspect(SMALL, data=(frame, labels), drop=["b"], lambda_=0.5).points["d"][0] == 2


def test_arrays_can_be_swept():
    sweep = {"preconditioner": [np.eye(2), np.diag([1.0, 4.0])], "eta": np.array([0.1, 0.2])}
    points = twinsgd.inspect(SMALL, d=2, sweep=sweep).points
    assert list(points["kappa_PH"]) == [1, 1, 4, 4]
    assert list(points["schedule.eta"]) == [0.1, 0.2, 0.1, 0.2]


def test_exact_gives_the_witness_of_lemma_5_2():
    config = {"steps": 3, "sampling": "single-pass", "schedule.kind": "lemma-5.2", "metrics": "excess_risk"}
    assert twinsgd.exact(config, d=1)["exact"].iloc[-1] == pytest.approx(5 / 18)


def test_bad_input_raises_the_command_lines_message(cli, data):
    config = cli.folder / cli.config()
    cli.run(config, "out", settings=["replicats=3"], code=2)
    with pytest.raises(ValueError, match="did you mean replicates") as raised:
        twinsgd.run(config, replicats=3)
    assert str(raised.value) in cli.stderr
    assert "--set" not in str(raised.value)
    with pytest.raises(ValueError, match="model.H is not symmetric"):
        twinsgd.run(SMALL, H=np.array([[1, 0.5], [0, 1]]))
    with pytest.raises(ValueError, match=r"\(40, 3\) and \(39,\)"):
        twinsgd.run(SMALL, data=(data[0], data[1][1:]))
    with pytest.raises(ValueError, match="model.missing"):
        twinsgd.run(SMALL, data=(np.where(data[0] > 1, np.nan, data[0]), data[1]))


def test_other_threads_run_meanwhile_and_ctrl_c_stops_with_the_work_stored(tmp_path):
    def interrupt():
        # This thread can only get this far if the run has released the GIL.
        store = tmp_path / "store.sqlite"
        while not (store.exists() and store.stat().st_size > 0):
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        twinsgd.run(SMALL, d=4, replicates=10**11, out=tmp_path, **QUIET)
    signal.signal(signal.SIGINT, previous)
    assert list(twinsgd.load(tmp_path).points["status"]) == ["partial"]


@pytest.mark.parametrize("call", [lambda config: twinsgd.run(config, **QUIET), twinsgd.inspect])
def test_ctrl_c_during_a_long_set_up_leaves_no_thread_computing(call):
    threads = set(os.listdir("/proc/self/task"))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 1)
    with pytest.raises(KeyboardInterrupt):
        call(SMALL | {"model": {"d": 4096, "H": {"decay": 1, "rotate": 1}}})
    signal.signal(signal.SIGALRM, previous)
    assert set(os.listdir("/proc/self/task")) <= threads


@pytest.mark.parametrize("name", ["results.csv", "claims.csv", "points.csv", "run.json", "report.html"])
def test_a_users_file_in_the_way_raises_and_is_kept(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=f"{name} is in the way"):
        twinsgd.run(SMALL, d=2, out=tmp_path, **QUIET)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_result_plots_shows_its_report_and_cleans_up():
    with pytest.warns(UserWarning, match="effective replicates"):
        result = twinsgd.run(SMALL, d=2, replicates=100, sweep={"n": [64, 128]}, **QUIET)
    figure = result.plot()
    assert [axes.get_ylabel() for axes in figure.axes][::2] == ["squared distance, H norm", "excess risk"]
    assert {"n = 128", "exact", "lemma-4.4, printed"} <= set(figure.axes[0].get_legend_handles_labels()[1])
    assert result._repr_html_().startswith("<table") and "&lt;svg" in result._repr_html_()
    folder = result.folder
    del result
    gc.collect()
    assert not folder.exists()


def test_validate_returns_the_scoreboard():
    scoreboard = twinsgd.validate("lemma-3.6", **QUIET).scoreboard
    assert list(scoreboard["verdict"]) == ["violated", "holds"]


def test_optimiser_keys_formulas_and_an_array_of_steps_work_from_python():
    steps = np.linspace(0.05, 0.01, 200)
    settings = {"n": 64, "steps": 200, "batch": "n/16", "d": 3, "sampling": "reshuffle", "checkpoints": 3}
    listed = {"schedule": {"kind": "list", "values": steps}, "average": {"decay": 0.5}}
    result = twinsgd.run(**settings, **listed, momentum=0.9, replicates=2000, **QUIET)
    exact = twinsgd.exact(**settings, **listed, optimizer={"kind": "sgd", "momentum": 0.9})
    assert list(result.results["exact"]) == list(exact["exact"])
    assert (abs(result.results["mean"] - exact["exact"]) < 4.5 * result.results["stderr"]).all()
    with pytest.raises(ValueError, match="optimizer.beta1"):
        twinsgd.exact(**settings, **listed, beta1=0.5)
