"""Increases one resource at a time of seeded random machines, and prints which runs got slower."""

import argparse
import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from operator import getitem

from harness import hexlane, report

NOTICEABLE = 1.02  # One increase in a hundred may cost more than this,
INTOLERABLE = 1.05  # and none more than this.

# What a resource may be, from the least up. A random machine has any but the last two.
LADDERS = {
    "tcm.kib": [128, 192, 256, 384, 512, 700, 1024, 1536, 2048, 3000, 4096, 8192, 12288, 16384],
    "dram.gb_per_s": [6, 12.8, 17, 25, 34, 50, 68, 100, 137, 200, 300],
    "vector.contexts": [1, 2, 3, 4, 5, 6, 8],
    "vector.bytes": [32, 64, 128, 256],
    "matrix.m": [8, 16, 24, 32, 48, 64],
    "matrix.n": [8, 16, 24, 32, 48, 64],
    "matrix.k": [4, 8, 12, 16, 24, 32],
    "dma.engines": [1, 2, 3, 4],
    "cores": [1, 2, 3, 4, 5, 8],
}


def random_network(draw):
    pick = draw.choice
    heads = pick([2, 4, 6])
    encoder = f"layers={pick([1, 2])},heads={heads},hidden={heads * pick([32, 64])},ffn={pick([384, 1024])}"
    image = f"image={draw.randrange(48, 200)},width={pick([25, 35, 50])},classes=100"
    return pick(
        [
            f"resnet50:{image}",
            f"mobilenet_v2:{image},batch={pick([1, 2, 3])}",
            f"vit:{encoder},image={pick([96, 160, 224])}",
            f"bert:{encoder},sequence={draw.randrange(40, 300)},vocabulary=1000",
            f"llm-prefill:{encoder},sequence={draw.randrange(20, 160)},vocabulary=4000",
            f"llm-decode:{encoder},context={draw.randrange(200, 4000)}",
            f"vocoder:layers={pick([1, 3])},sequence={draw.randrange(20, 120)},hidden=256,ffn=768",
            "gemm:" + "x".join(str(draw.randrange(300, 1400)) for _ in range(3)),
        ]
    )


def random_machine(draw):
    machine = {key: draw.choice(ladder[:-2]) for key, ladder in LADDERS.items()}
    return machine | {
        "cores": draw.choice([1, 1, 1, 2, 3, 4]),
        "vector.bytes": draw.choice([32, 64, 128]),
        "tcm.banks": draw.choice([16, 32, 64]),
    }


@dataclass
class Increase:
    command: tuple
    setting: str
    ratio: float
    estimated_ratio: float

    def __str__(self):
        change = f"{self.ratio - 1:+.1%} (estimated {self.estimated_ratio - 1:+.1%})"
        return f"{change} with {self.setting}: {' '.join(self.command)}"


def sizes_of(preset):
    config = json.loads(hexlane("configs", preset, "--json").stdout)
    return {key: reduce(getitem, key.split("."), config) for key in LADDERS}


def increases(seed, models=(), preset=None):
    """Each resource goes one or two steps up its ladder. With no models, a built-in workload is drawn."""
    draw = random.Random(seed)
    if models:
        network = models[seed % len(models)].split()
    else:
        network = [f"builtin:{random_network(draw)}", f"--precision={draw.choice(['w8a8', 'w8a16', 'fp16'])}"]
    machine = sizes_of(preset) if preset else random_machine(draw)
    options = [f"--config={preset}"] if preset else [f"--set={key}={value}" for key, value in machine.items()]
    command = (*network, *options)
    before = report(*command, "--timing-only")
    found = []
    for key, ladder in LADDERS.items():
        larger = [value for value in ladder if value > machine[key]] or [2 * machine[key]]
        setting = f"--set={key}={draw.choice(larger[:2])}"
        after = report(*command, setting, "--timing-only")
        ratios = (after[name] / before[name] for name in ("cycles", "estimated_cycles"))
        found.append(Increase(command, setting, *ratios))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("count", type=int, help="of machines")
    parser.add_argument("models", nargs="*", help="each perhaps with options, in one word")
    parser.add_argument("--config", help="a preset to start from, in place of random machines")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    with ThreadPoolExecutor(2) as pool:
        found = [
            one
            for some in pool.map(lambda seed: increases(seed, arguments.models, arguments.config), seeds)
            for one in some
        ]
    slow = sorted((one for one in found if one.ratio > NOTICEABLE), key=lambda one: one.ratio)
    worst = max(one.ratio for one in found)
    print(
        *slow,
        f"{len(slow)} of {len(found)} increases cost more than 2%; the worst, {worst - 1:.1%}",
        sep="\n",
    )
    return 1 if 100 * len(slow) > len(found) or worst > INTOLERABLE else 0


if __name__ == "__main__":
    sys.exit(main())
