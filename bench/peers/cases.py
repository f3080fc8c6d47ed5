"""The jobs that every contender is given."""

from __future__ import annotations

from dataclasses import dataclass, replace

ETA = 0.05
MOMENTUM = 0.9
RIDGE = 0.01
DAMPING = 1e-3

TARGETS = ((1, 0.01), (1, 0.0025), (20, 0.01))  # how many checkpoints, and to what relative error
POOL_ROWS = 2048
METRICS = ("stability_H", "stability_Pinv", "excess_risk")
MODELS = ("quadratic", "logistic")


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    d: int
    pairs: int  # the size of the job on one core
    n: int = 1024
    steps: int = 16384
    dense_P: bool = False
    data: str | None = None  # a file in the data folder; otherwise the pool is synthetic
    pool_rows: int = POOL_ROWS
    metrics: tuple[str, ...] = METRICS
    optimizer: str = "sgd"  # or "momentum" or "adam", which only JAX runs
    eta: float = ETA
    batch: int = 1
    reshuffle: bool = False
    points: int = 0  # if not 0, each run estimates its Hessian on so many once an epoch, which only JAX runs
    rank: int = 0  # if not 0, that is a normalised Nystrom sketch, and the method is SVRG
    classes: int = 0  # if not 0, the model is "softmax" or "mlp", which only JAX and PyTorch run
    hidden: tuple[int, ...] = ()

    @property
    def checkpoints(self) -> tuple[int, ...]:
        """Twenty distinct times from 1 to `steps`, log-spaced where the integers allow."""
        return tuple(max(i + 1, round(self.steps ** (i / 19))) for i in range(20))

    def scaled(self, factor: int) -> Case:
        return replace(self, pairs=self.pairs * factor)


THROUGHPUT = (
    Case("quadratic-d8", "quadratic", 8, 8192),
    Case("quadratic-d32", "quadratic", 32, 4096),
    Case("quadratic-d128", "quadratic", 128, 1024),
    Case("quadratic-d1024", "quadratic", 1024, 128),
    Case("quadratic-large-n", "quadratic", 32, 1024, n=131072),
    Case("quadratic-dense-P", "quadratic", 128, 512, dense_P=True),
    Case("logistic-d8", "logistic", 8, 4096),
    Case("logistic-d32", "logistic", 32, 2048),
    Case("logistic-d128", "logistic", 128, 512),
    Case("logistic-d1024", "logistic", 1024, 128),
    Case("logistic-large-n", "logistic", 32, 2048, n=131072),
    Case("logistic-dense-P", "logistic", 128, 512, dense_P=True),
    Case("agaricus", "logistic", 126, 512, data="agaricus.txt.train"),
)

OPTIMIZERS = tuple(
    case
    for model in MODELS
    for case in (
        Case(f"{model}-momentum", model, 32, 1024, steps=512, optimizer="momentum", batch=32, reshuffle=True),
        Case(f"{model}-adam", model, 32, 1024, steps=8192, optimizer="adam", eta=0.01),
    )
)

_NEWTON = Case(
    "subsampled-newton", "logistic", 32, 2048, steps=256, metrics=("stability_I",), batch=16, points=256
)
ESTIMATED = (
    _NEWTON,
    replace(_NEWTON, name="sketchy-svrg", d=119, pairs=256, data="a1a", eta=0.2, points=128, rank=10),
)

_NETWORK = Case(
    "network-adam",
    "mlp",
    40,
    128,
    n=4000,
    steps=400,
    pool_rows=5000,
    metrics=("stability_I",),
    optimizer="adam",
    eta=0.003,
    batch=100,
    classes=10,
    hidden=(32,),
)
NETWORKS = (
    _NETWORK,
    replace(
        _NETWORK,
        name="softmax-digits",
        model="softmax",
        d=64,
        pairs=256,
        n=1797,
        data="digits.csv",
        eta=0.001,
        hidden=(),
    ),
)

# Its pairs are those of each row, in each round.
INFLUENCE = Case(
    "influence", "logistic", 13, 128, n=270, steps=2048, data="heart_scale", metrics=("stability_I",)
)

OTHER_METHODS = OPTIMIZERS + ESTIMATED + NETWORKS

TIME_TO_ERROR = tuple(
    Case(f"{model}-to-error", model, 32, 4096, steps=4096, metrics=METRICS[:1]) for model in MODELS
)

# At n = 1024 few pairs ever draw the replaced point, so a timed job pins stability down only loosely.
# These untimed jobs draw it often, and resolve about ten per cent.
CHECKS = tuple(
    Case(f"{model}-check", model, 16, 32768, n=16, steps=128, dense_P=True, pool_rows=100) for model in MODELS
)

ALL = CHECKS + THROUGHPUT + OTHER_METHODS + TIME_TO_ERROR + (INFLUENCE,)
