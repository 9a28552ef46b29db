"""SCALE-Sim's own ResNet-18 layer list, on it and on hexlane, both with 16,384 MACs and 8 MiB."""

import configparser
import os
import sys
import tempfile
from pathlib import Path

from measuring import ROOT, Table, measure, measure_command

PUBLIC_FILES = Path(os.environ.get("HEXLANE_TEST_DATA", ROOT.parent / "shared"))
LAYERS = PUBLIC_FILES / "models" / "topology" / "conv_nets_Resnet18.csv"
BANKS = {"SRAMBankBandwidth": 10, "SRAMBankNum": 10, "SRAMBankPort": 2, "CustomLayout": False}
SETTINGS: dict[str, dict[str, object]] = {
    "general": {"run_name": "peer"},
    "run_presets": {"InterfaceBandwidth": "CALC", "UseRamulatorTrace": False},
    "architecture_presets": {
        "ArrayHeight": 128,
        "ArrayWidth": 128,
        "Dataflow": "ws",
        "IfmapSramSzkB": 3072,
        "FilterSramSzkB": 3072,
        "OfmapSramSzkB": 2048,
        "IfmapOffset": 0,
        "FilterOffset": 10_000_000,
        "OfmapOffset": 20_000_000,
        "ReadRequestBuffer": 32,
        "WriteRequestBuffer": 32,
    },
    "layout": {f"{operand}{key}": value for operand in ("Ifmap", "Filter") for key, value in BANKS.items()},
    "sparsity": {"SparsitySupport": False},
}
# Its command line writes traces whatever it is told, which would not be fair to it.
SCRIPT = """
import sys
from scalesim.scale_sim import scalesim
config, layers, layout, out = sys.argv[1:]
scalesim(save_disk_space=True, verbose=False, config=config, topology=layers, layout=layout).run_scale(out)
"""


def main() -> int:
    if not LAYERS.exists():
        raise SystemExit(f"{LAYERS} is missing; it is topologies/conv_nets/Resnet18.csv of SCALE-Sim")
    with tempfile.TemporaryDirectory() as folder:
        config, layout, parser = (
            Path(folder, "peer.cfg"),
            Path(folder, "layout.csv"),
            configparser.ConfigParser(),
        )
        parser.read_dict(SETTINGS)
        with config.open("w") as file:
            parser.write(file)
        layout.touch()
        python = ["env", f"PYTHONPATH={ROOT}/.venv/scale-sim", "OPENBLAS_NUM_THREADS=1", sys.executable]
        theirs = measure_command(*python, "-c", SCRIPT, config, LAYERS, layout, folder)
    table = Table(f"Beside SCALE-Sim's {theirs.seconds:.1f} s and {theirs.peak_mb:.0f} MB")
    ours = measure("run", LAYERS, "--timing-only", repeats=5)
    table.add(f"Speed, at {ours.seconds:.3f} s", theirs.seconds / ours.seconds, "times", 500, is_least=True)
    table.add(
        f"Its memory over our {ours.peak_mb:.0f} MB",
        theirs.peak_mb / ours.peak_mb,
        "times",
        20,
        is_least=True,
    )
    return table.status


if __name__ == "__main__":
    sys.exit(main())
