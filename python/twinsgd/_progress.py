"""Shows a run's messages and progress on stderr, which notebooks display too."""

import math
import sys
import time

from ._messages import reworded


class Listener:
    def __init__(self, visible: bool) -> None:
        self.visible = visible
        self.due = time.monotonic() + 0.5
        self.width = 0

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *exception: object) -> None:
        self.show("")

    def show(self, line: str) -> None:
        if self.visible and (line or self.width):
            print(f"\r{line:<{self.width}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self.width = len(line)

    def message(self, text: str) -> None:
        self.show("")
        if self.visible:
            print(f"twinsgd: {reworded(text)}", file=sys.stderr)

    def progress(self, fraction: float, seconds_left: float) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + 0.25
            left = f", {math.ceil(seconds_left)} s left" if math.isfinite(seconds_left) else ""
            self.show(f"[{'#' * int(30 * fraction):<30}] {fraction:4.0%}{left}")
