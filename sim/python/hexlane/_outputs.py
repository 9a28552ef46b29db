from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np


class Outputs(dict[str, np.ndarray]):
    """A run's outputs by name. One with an alias can be looked up by that too, but is listed only once."""

    _names_by_alias: Mapping[object, str] = {}

    @classmethod
    def of(cls, described: Sequence[Mapping[str, Any]], arrays: Sequence[np.ndarray]) -> Self:
        """From the report's `outputs`, and their values if the run computed any."""
        outputs = cls(zip((output["name"] for output in described), arrays, strict=False))
        outputs._names_by_alias = {
            output["alias"]: output["name"] for output in described if "alias" in output
        }
        return outputs

    def __missing__(self, key: str) -> np.ndarray:
        if key not in self:
            raise KeyError(key)
        return self[self._names_by_alias[key]]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or super().__contains__(self._names_by_alias.get(key))

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401
