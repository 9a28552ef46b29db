import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ._kinds import FilePath
from ._native import core
from ._request import Config, machine_request, to_json, without_nones
from ._sweeping import PROGRAM


def fit(
    file: FilePath,
    config: Config | None = None,
    output: FilePath | None = None,
    *,
    vary: str | Sequence[str] = (),
    steps: int | None = None,
    held_out_only: bool = False,
    out: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: FilePath | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> dict[str, Any]:
    """Fits a config to the latencies in a CSV file, as `hexlane fit` does, and gives what fit.json holds.

    `progress` is called with the jobs of the present stage that are done, and all of them.
    """
    request = {
        "file": file,
        "output": output,
        "vary": [vary] if isinstance(vary, str) else list(vary),
        "steps": steps,
        "held_out_only": bool(held_out_only),
        "out": out,
        "jobs": jobs,
        "scheduler": scheduler,
        "cache": cache,
        "program": PROGRAM,
        "python": sys.executable,
    }
    results: dict[str, Any] = json.loads(
        core.fit(to_json(without_nones(request) | machine_request(config)), progress)
    )
    return results
