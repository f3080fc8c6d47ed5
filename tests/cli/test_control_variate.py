"""The control variate is unbiased under every method: against all samples and streams of a tiny pool."""

import itertools

import numpy as np
import pytest

ROWS = np.array([[1, 0.5], [-0.3, 1.2], [-0.8, -0.4], [0.6, -0.9], [0.2, 0.3]])
TARGETS = {
    "logistic": np.array([1, -1, 1, 1, -1]),
    "least-squares": np.array([1.2, -0.5, 0.7, 0.1, -0.6]),
    "huber": np.array([1.6, -0.5, 0.7, 0.1, -0.6]),
    "softmax": np.array([0, 1, 2, 1, 0]),
}
# Of each loss, in its outputs.
LARGEST_CURVATURE = {"logistic": 0.25, "least-squares": 1, "huber": 1, "softmax": 0.5}
P = np.array([[1, 0.3], [0.3, 0.6]])
START, RIDGE = np.array([0.3, -0.2]), 0.1
METHODS = {
    "sgd": "",
    "momentum": "optimizer.momentum = 0.6",
    "nesterov": "optimizer = { momentum = 0.6, nesterov = true }\naverage.decay = 0.5",
    "uniform": "average = 'uniform'",
    "adam": "optimizer = { kind = 'adam', beta1 = 0.5, epsilon = 1 }",
}


def usual_P(method):
    return np.diag(P.diagonal()) if method == "adam" else P


class Tiny:
    def __init__(self, kind, method, sampling, n, batch, steps, split=False, P=None):
        vars(self).update(locals())
        self.pool = 5 if split else 3
        self.outputs = 3 if kind == "softmax" else 1
        self.P = np.kron(np.eye(self.outputs), usual_P(method) if P is None else P)
        self.start = np.kron([1, -1, 0.5][: self.outputs], START)
        self.rows, self.targets = ROWS[: self.pool], TARGETS[kind][: self.pool]

    def margins(self, x, drawn):
        """As [..., point, output], where `drawn` is [..., point]."""
        return self.rows[drawn] @ x.reshape(*x.shape[:-1], self.outputs, 2).swapaxes(-1, -2)

    def gradient(self, x, drawn):
        margins, y = self.margins(x, drawn), self.targets[drawn][..., None]
        slopes = {
            "logistic": lambda: -y / (1 + np.exp(y * margins)),
            "least-squares": lambda: margins - y,
            "huber": lambda: np.clip(margins - y, -1, 1),
            "softmax": lambda: np.exp(margins) / np.exp(margins).sum(-1, keepdims=True) - (y == np.arange(3)),
        }[self.kind]()
        return (slopes.swapaxes(-1, -2) @ self.rows[drawn]).reshape(x.shape) / drawn.shape[-1] + RIDGE * x

    def risks(self, x):
        margins, y = self.margins(x, np.arange(self.pool)), self.targets[:, None]
        errors = abs(margins - y)
        losses = {
            "logistic": lambda: np.logaddexp(0, -y * margins),
            "least-squares": lambda: errors**2 / 2,
            "huber": lambda: np.where(errors < 1, errors**2 / 2, errors - 0.5),
            "softmax": lambda: (np.log(np.exp(margins).sum(-1, keepdims=True)) - margins)
            * (y == np.arange(3)),
        }[self.kind]()
        return losses.sum(-1).mean(-1) + RIDGE / 2 * (x * x).sum(-1)

    def streams(self):
        draws, epoch = len(self.steps) * self.batch, self.n // self.batch * self.batch
        orders = list(itertools.permutations(range(self.n), epoch))
        epochs = -(-draws // epoch)
        streams = {
            "with-replacement": lambda: itertools.product(range(self.n), repeat=draws),
            "single-pass": lambda: [range(draws)],
            "shuffle-once": lambda: [(orders[0] * epochs)[:draws]],
            "reshuffle": lambda: [
                sum(rest, orders[0])[:draws] for rest in itertools.product(orders, repeat=epochs - 1)
            ],
        }
        return np.array(list(streams[self.sampling]())).reshape(-1, len(self.steps), self.batch)

    def path(self, samples, streams):
        """The measured iterates after the second update and the last."""
        x = mean = np.broadcast_to(self.start, (len(samples), len(streams), len(self.start)))
        velocity, squares, measured = 0, 0, []
        for k, eta in enumerate(self.steps):
            g = self.gradient(x, samples[:, streams[:, k]])
            velocity = (0.5 if self.method == "adam" else 0.6) * velocity + g
            squares = 0.999 * squares + 0.001 * g * g
            adam = 0.5 * velocity / (1 - 0.5 ** (k + 1)) / (np.sqrt(squares / (1 - 0.999 ** (k + 1))) + 1)
            x = (
                x
                - eta
                * {"momentum": velocity, "nesterov": g + 0.6 * velocity, "adam": adam}.get(self.method, g)
                @ self.P
            )
            mean = mean + {"uniform": 1 / (k + 1), "nesterov": 0.5}.get(self.method, 1) * (x - mean)
            measured.append(mean)
        return np.array([measured[1], measured[-1]])

    def enumerated(self):
        n, pool, streams = self.n, range(self.pool), self.streams()
        samples = np.array(
            list(itertools.permutations(pool, n + 1) if self.split else itertools.product(pool, repeat=n + 1))
        )
        A = self.rows.T @ self.rows / self.pool
        H = np.kron(np.eye(self.outputs), LARGEST_CURVATURE[self.kind] * A + RIDGE * np.eye(2))
        optimum = 0 * self.start
        for _ in range(2000):
            optimum -= 0.5 * self.gradient(optimum, np.arange(self.pool))
        base = self.path(samples, streams)
        twins = [self.path(samples[:, [n if j == i else j for j in range(n)]], streams) for i in range(n)]
        deltas = np.array(twins) - base
        values = [
            ((deltas @ M) * deltas).sum(-1).mean((0, 2, 3))
            for M in (H, np.linalg.inv(self.P), np.eye(len(H)))
        ]
        return np.column_stack([*values, self.risks(base).mean((1, 2)) - self.risks(optimum)]).ravel()

    def check(self, program, replicates):
        np.save(program.folder / "pool.npy", np.column_stack([self.rows, self.targets]))
        resampling = "split" if self.split else "bootstrap"
        config = program.config(f"""
            {METHODS[self.method]}
            n = {self.n}
            steps = {len(self.steps)}
            checkpoints = [2]
            batch = {self.batch}
            sampling = "{self.sampling}"
            replicates = {replicates}
            twins = 2
            metrics = ["stability_H", "stability_Pinv", "stability_I", "excess_risk"]
            start = {self.start.tolist()}
            preconditioner = {self.P.tolist()}
            schedule = {{ kind = "list", values = {self.steps} }}
            model.kind = "{self.kind}"
            model.data = "pool.npy"
            model.lambda = {RIDGE}
            model.resampling = "{resampling}"
        """)
        out = program.run(config, program.backend, "--no-report")
        weighted = program.run(
            config, f"{program.backend}-weighted", "--no-report", settings=["estimator=weighted"]
        )
        assert out.estimators == ["weighted, 2 twins, control variate"]
        assert (abs(out.column("mean") - self.enumerated()) < 4.5 * out.column("stderr")).all()
        # Adam is linearised at the optimum, from which softmax starts far.
        share = 0.9 if (self.kind, self.method) == ("softmax", "adam") else 0.7
        assert (out.column("stderr") < share * weighted.column("stderr")).all()


SHORT, LONG = [0.3, 0.25, 0.2], [0.15, 0.15, 0.1, 0.1, 0.1, 0.1, 0.1]
ORDERS = [
    ("single-pass", 6, 2, SHORT),
    ("with-replacement", 3, 2, SHORT),
    ("reshuffle", 3, 1, LONG),
    ("reshuffle", 3, 2, SHORT),
    ("shuffle-once", 3, 1, LONG),
    # Long enough for a piece of the model to span several epochs.
    ("shuffle-once", 3, 1, [0.01] * 100),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", ORDERS, ids=lambda order: f"{order[0]}-{order[2]}-{len(order[3])}")
def test_every_rule_and_order_matches_enumeration(cli, method, order):
    Tiny("logistic", method, *order).check(cli, 100_000)


@pytest.mark.parametrize("order", [*ORDERS[:3], ("single-pass", 9, 3, SHORT)], ids=lambda order: order[0])
def test_least_squares_matches_enumeration(cli, order):
    Tiny("least-squares", "sgd", *order).check(cli, 400_000)


@pytest.mark.parametrize("method", ["sgd", "nesterov"])
@pytest.mark.parametrize(
    "order", [("single-pass", 4, 1, [0.3, 0.25, 0.2, 0.2]), *ORDERS[1:3]], ids=lambda order: order[0]
)
def test_a_split_matches_enumeration(cli, method, order):
    Tiny("logistic", method, *order, split=True).check(cli, 100_000)


# Softmax has 6 parameters here, and a control variate needs twice as many draws.
TWELVE = [0.2, 0.2] + [0.1] * 10
BY_THE_DEFINITION = {
    "huber": ("huber", "sgd", *ORDERS[1]),
    "huber-nesterov-split": ("huber", "nesterov", *ORDERS[2], True),
    "huber-network-stepper": ("huber", "momentum", *ORDERS[3], False, np.eye(2)),
    "softmax": ("softmax", "sgd", "with-replacement", 2, 1, TWELVE),
    "softmax-uniform": ("softmax", "uniform", "reshuffle", 2, 1, TWELVE),
    "softmax-adam": ("softmax", "adam", "shuffle-once", 3, 2, LONG),
}


@pytest.mark.parametrize("case", BY_THE_DEFINITION)
def test_huber_and_softmax_match_enumeration(cli, case):
    Tiny(*BY_THE_DEFINITION[case]).check(cli, 100_000)


def test_adam_with_a_dense_P_matches_enumeration_on_both_back_ends(cli, simulated):
    case = Tiny("logistic", "adam", *ORDERS[1], P=P)
    case.check(cli, 100_000)
    case.check(simulated, 512)


def test_many_epochs_in_a_piece_agree_with_the_weighted_estimator(cli):
    text = "n = 5\nbatch = 2\nsteps = 301\ncheckpoints = [40]\nsampling = 'reshuffle'\ntwins = 2\n"
    text += "schedule.eta = 0.02\nreplicates = 60000\n"
    text += "model = { kind = 'logistic', data = { rows = 30, d = 2 } }\n"
    controlled, weighted = (
        cli.run(cli.config(text), name, settings=[f"estimator={name}"]) for name in ("auto", "weighted")
    )
    for ours, theirs in zip(controlled.rows("results"), weighted.rows("results"), strict=True):
        assert float(ours["stderr"]) < 0.7 * float(theirs["stderr"])
        assert float(ours["mean"]) == pytest.approx(float(theirs["mean"]), abs=4.5 * float(theirs["stderr"]))


@pytest.mark.parametrize(
    ("method", "order", "split"),
    [("sgd", 0, False), ("sgd", 1, False), ("nesterov", 2, True), ("adam", 4, False)],
)
def test_the_compiled_kernels_match_enumeration(simulated, method, order, split):
    Tiny("logistic", method, *ORDERS[order], split).check(simulated, 1024)
