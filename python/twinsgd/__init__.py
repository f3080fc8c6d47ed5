"""Monte Carlo stability of preconditioned SGD.

>>> result = twinsgd.run({"n": 1024, "epochs": 4, "schedule.eta": 0.05}, data=(X, y))
>>> result.results.tail()
>>> result.plot()
"""

from typing import TYPE_CHECKING, Any

__all__ = [
    "Inspection",
    "Problem",
    "Result",
    "Search",
    "Validation",
    "__version__",
    "exact",
    "inspect",
    "load",
    "plot",
    "run",
    "search",
    "validate",
]

if TYPE_CHECKING:
    from ._api import (
        Inspection,
        Problem,
        Result,
        Search,
        Validation,
        __version__,
        exact,
        inspect,
        load,
        plot,
        run,
        search,
        validate,
    )
else:
    # The command imports this package too, and should not wait for pandas.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'twinsgd' has no attribute {name!r}")
        from . import _api

        return getattr(_api, name)

    def __dir__() -> list[str]:
        return __all__
