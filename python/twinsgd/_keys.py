"""The keys of an experiment as keyword arguments, with their types and meanings."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict, TypeVar, get_args, get_type_hints

# Text is a formula, such as "0.5/sqrt(n)".
Number = float | str
Table = Mapping[str, Any]
Columns = Sequence[str | int]
# An array, a frame, a list, a name or a dict. The array libraries share no type.
ArrayLike = Any
Data = str | os.PathLike[str] | Table | tuple[ArrayLike, ArrayLike] | ArrayLike


class Keys(TypedDict, total=False):
    n: Annotated[Number, "The sample size."]
    steps: Annotated[Number, "How many updates to make."]
    epochs: Annotated[Number, "The same, in passes over the sample."]
    seed: Annotated[int, "Of all random streams."]
    replicates: Annotated[Number, 'Independent samples and index streams, or "auto".']
    target_error: Annotated[Number, "Stop at this relative standard error."]
    estimator: Annotated[Literal["auto", "weighted", "plain"], "How the twins are chosen."]
    twins: Annotated[Number, 'Perturbed runs for each replicate, or "auto".']
    neighbour: Annotated[Literal["replace", "remove"], "What a twin does with its point."]
    checkpoints: Annotated[int | Sequence[int], "How many values of t to measure at, or which."]
    metrics: Annotated[str | Sequence[str], 'What to measure, such as "distance" or "test_loss".']
    quantiles: Annotated[float | Sequence[float], "Levels at which to give each metric's quantiles."]
    influence: Annotated[bool, "Whether to give each twin metric for each row of the data."]
    keep_pairs: Annotated[int, "How many pairs to keep whole."]
    precision: Annotated[Literal["auto", "f32", "f64"], "Of the arithmetic."]
    start: Annotated[ArrayLike, '"zero", "optimum", "random", a number or a vector.']

    batch: Annotated[Number, "The points of one update."]
    sampling: Annotated[
        Literal["with-replacement", "single-pass", "reshuffle", "shuffle-once"], "The order of the points."
    ]
    optimizer: Annotated[str | Table, 'Such as "adam", or a dict of its kind and keys.']
    momentum: Annotated[Number, "Of SGD or Muon."]
    nesterov: Annotated[bool, "Whether the momentum looks ahead."]
    beta1: Annotated[Number, "Adam's decay of the mean gradient."]
    beta2: Annotated[Number, "An adaptive rule's decay of the mean square."]
    epsilon: Annotated[Number, "What an adaptive rule adds to its divisor."]
    weight_decay: Annotated[Number, "Of AdamW or Muon."]
    preconditioner: Annotated[ArrayLike, 'A name, a matrix, or a dict such as {"estimate": "hessian"}.']
    normalize_preconditioner: Annotated[bool, "Scale P so that the largest eigenvalue of PH is 1."]
    variance_reduction: Annotated[Literal["none", "svrg"], "A correction of the batch's gradient."]
    clip: Annotated[Number, "The longest that one point's gradient may be."]
    radius: Annotated[Number, "The longest that the iterate may be."]
    average: Annotated[str | Table, '"none", "uniform", or {"decay": 0.99}.']

    schedule: Annotated[Callable[[int], float] | Table, "The step of update k, or the [schedule] table."]
    eta: Annotated[Number, "The step size."]
    c: Annotated[Number, "Of the harmonic schedule, min(eta, c / (k + 1))."]
    theta: Annotated[Number, "Of the schedule of Lemma E.1."]
    values: Annotated[ArrayLike, "The steps of a list schedule."]
    formula: Annotated[str, "The step of a formula schedule, in terms of k."]

    model: Annotated[Table, "The [model] table, whose keys can also be given one by one."]
    kind: Annotated[
        Literal["quadratic", "warped", "logistic", "least-squares", "hinge", "huber", "softmax", "mlp"],
        "The model. With data, the default is logistic.",
    ]
    d: Annotated[Number, "The dimension."]
    H: Annotated[ArrayLike, "The quadratic's Hessian."]
    Sigma: Annotated[ArrayLike, "The covariance of the quadratic's gradients."]
    alpha: Annotated[Number, "A factor on the quadratic's loss."]
    mean: Annotated[ArrayLike, "The quadratic's optimum."]
    warp: Annotated[Number, "How far the warped model is from a quadratic."]
    box: Annotated[Number, "The warped model's points lie within this of 0."]
    lambda_: Annotated[Number, "The ridge."]
    delta: Annotated[Number, "Where the Huber loss turns linear."]
    hidden: Annotated[Sequence[int], "The widths of a network's hidden layers."]
    activation: Annotated[Literal["relu", "tanh"], "Of a network."]
    loss: Annotated[Literal["softmax", "least-squares"], "Of a network."]

    data: Annotated[Data, "A path, a pair (X, y), a frame with its `label`, or a dict for synthetic rows."]
    test_data: Annotated[Data, "The same, for replacements and test rows."]
    resampling: Annotated[Literal["bootstrap", "split"], "How a sample is drawn from the data."]
    standardize: Annotated[bool, "Centre and scale each feature."]
    intercept: Annotated[bool, "Add a column of ones."]
    center_target: Annotated[bool, "Subtract the mean target."]
    label: Annotated[str | int, "The column of labels, by name or from 1."]
    positive: Annotated[str | float | bool, "The label that is +1."]
    drop: Annotated[Columns, "Columns to leave out."]
    keep: Annotated[Columns, "Columns that look like an id or a label, but are features."]
    categorical: Annotated[Literal["error", "one-hot"], "What to do with columns of text."]
    missing: Annotated[Literal["error", "mean", "drop-rows"], "What to do with missing values."]
    missing_values: Annotated[Sequence[str | float], "The words and numbers that mean missing."]
    header: Annotated[bool, "Whether a file's first row has names."]
    delimiter: Annotated[str, "Of a file's cells."]
    decimal: Annotated[Literal[".", ","], "A file's decimal mark."]
    index_base: Annotated[Literal[0, 1], "A LIBSVM file's first index."]

    sweep: Annotated[Table, "A list or a range for each key that is to vary."]
    case: Annotated[Mapping[str, Table] | Sequence[Table], "Settings that go together, by name."]
    compare: Annotated[Table, "The `metric` to rank by, and any `best_over`, `baseline` and `reach`."]
    conjecture: Annotated[Table | Sequence[Table], "Bounds of your own."]
    search: Annotated[Table, "The ranges that search() may choose within."]


Function = TypeVar("Function", bound=Callable[..., Any])


def shows_keys(function: Function) -> Function:
    """Lists the keys in its signature and its help, as a notebook reads them. A type checker reads Keys."""
    hints = {name: get_args(hint) for name, hint in get_type_hints(Keys, include_extras=True).items()}
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    keys = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind | None)
        for name, (kind, _) in hints.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *keys, rest])
    lines = "".join(f"\n    {name}: {meaning}" for name, (_, meaning) in hints.items())
    function.__doc__ = f"{inspect.getdoc(function)}\n\nKeys, which replace those of `config`:{lines}\n"
    return function
