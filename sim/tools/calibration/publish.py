"""Writes a calibration's results into the presets and the manual."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from measurements import Row
from simulator import Settings

PRECISIONS = ("w8a8", "w8a16", "fp16")
WORST_SHOWN = 6


@dataclass(frozen=True)
class Prediction:
    row: Row
    held_out_ms: float  # From numbers that were fitted without its network.
    preset_ms: float
    roofline_ms: float | None

    @property
    def error(self) -> float:
        return self.held_out_ms / self.row.latency_ms - 1


def write_fitted(preset: Path, settings: Settings) -> None:
    text = preset.read_text()
    for key, value in settings.items():
        name = key.rpartition(".")[2]
        text, count = re.subn(rf"(?m)^( *{name}:) \S+ # fitted$", rf"\1 {value:g} # fitted", text)
        if count != 1:
            raise ValueError(f"{preset}: '{key}' is not marked as fitted")
    preset.write_text(text)


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [heading, ["---"] * len(heading), *rows])


def mean_and_median(errors: Iterable[float]) -> str:
    sizes = [abs(error) for error in errors]
    return f"{mean(sizes):.1%}, {median(sizes):.1%}" if sizes else ""


def by_chip(predictions: list[Prediction]) -> dict[str, list[Prediction]]:
    chips = sorted({one.row.preset for one in predictions})
    return {f"`{chip}`": [one for one in predictions if one.row.preset == chip] for chip in chips} | {
        "All": predictions
    }


def errors_table(predictions: list[Prediction]) -> str:
    def cells(some: list[Prediction]) -> list[str]:
        return [
            str(len(some)),
            mean_and_median(one.error for one in some),
            *(mean_and_median(one.error for one in some if one.row.precision == name) for name in PRECISIONS),
            mean_and_median(one.roofline_ms / one.row.latency_ms - 1 for one in some if one.roofline_ms),
            mean_and_median(one.preset_ms / one.row.latency_ms - 1 for one in some),
        ]

    heading = ["Chip", "Rows", "All", *PRECISIONS, "Roofline, w8a8", "The preset itself"]
    return table(heading, ([chip, *cells(some)] for chip, some in by_chip(predictions).items()))


def networks_table(predictions: list[Prediction]) -> str:
    def cell(network: str, precision: str) -> str:
        errors = [
            one.error
            for one in predictions
            if (one.row.network.name, one.row.precision) == (network, precision)
        ]
        return f"{min(errors):+.0%} to {max(errors):+.0%}" if errors else ""

    networks = sorted({one.row.network.name for one in predictions})
    return table(
        ["Network", *PRECISIONS], ([name, *(cell(name, one) for one in PRECISIONS)] for name in networks)
    )


def worst_table(predictions: list[Prediction]) -> str:
    worst: dict[tuple[str, str], Prediction] = {}
    for one in sorted(predictions, key=lambda one: -abs(one.error)):
        worst.setdefault((one.row.network.name, one.row.precision), one)
    return table(
        ["Network", "Precision", "Chip", "Measured, ms", "Predicted, ms", "Error"],
        (
            [
                *case,
                f"`{one.row.preset}`",
                f"{one.row.latency_ms:g}",
                f"{one.held_out_ms:.3f}",
                f"{one.error:+.0%}",
            ]
            for case, one in list(worst.items())[:WORST_SHOWN]
        ),
    )


def fitted_table(fitted: dict[str, Settings]) -> str:
    keys = list(dict.fromkeys(key for settings in fitted.values() for key in settings))
    keys.sort(key=lambda key: key.startswith("matrix"))
    return table(
        ["Preset", *(f"`{key}`" for key in keys)],
        (
            [f"`{chip}`", *(f"{own[key]:g}" if key in own else "" for key in keys)]
            for chip, own in fitted.items()
        ),
    )


def write_tables(page: Path, predictions: list[Prediction], fitted: dict[str, Settings]) -> None:
    tables = {
        "fitted": fitted_table(fitted),
        "errors": errors_table(predictions),
        "networks": networks_table(predictions),
        "worst": worst_table(predictions),
    }
    pattern = r"(?s)(<!-- calibrated: (\w+) -->\n).*?(?=<!-- end -->)"
    page.write_text(re.sub(pattern, lambda found: found[1] + tables[found[2]], page.read_text()))


def draw(picture: Path, predictions: list[Prediction]) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams.update({"svg.hashsalt": "hexlane", "svg.fonttype": "none"})
    figure = Figure(figsize=(7.5, 6), layout="constrained")
    axes = figure.subplots()
    ends = (0.1, 120)
    axes.fill_between(ends, [0.8 * x for x in ends], [1.2 * x for x in ends], color="0.9", label="within 20%")
    axes.plot(ends, ends, color="0.5", linewidth=0.8)
    for colour, chip in enumerate(sorted({one.row.preset for one in predictions})):
        axes.scatter([], [], color=f"C{colour}", marker="D", label=chip)
        for precision, marker in zip(PRECISIONS, "os^", strict=True):
            some = [one for one in predictions if (one.row.preset, one.row.precision) == (chip, precision)]
            points = [one.row.latency_ms for one in some], [one.held_out_ms for one in some]
            axes.scatter(*points, s=22, color=f"C{colour}", marker=marker, alpha=0.8, linewidths=0)
    for precision, marker in zip(PRECISIONS, "os^", strict=True):
        axes.scatter([], [], color="0.3", marker=marker, label=precision)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel="Measured, ms", ylabel="Predicted with the network left out of the fit, ms")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.legend(loc="upper left", frameon=False)
    figure.savefig(picture, metadata={"Date": None, "Creator": None})
