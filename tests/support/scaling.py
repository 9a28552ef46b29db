"""Doubles each resource of seeded random machines, under random networks, and prints what got slower."""

import argparse
import random
import sys
from dataclasses import dataclass

from harness import report

MOST_SLOWDOWN = 1.03
LEAST_CYCLES = 100_000
RESOURCES = ("tcm.kib", "dram.gb_per_s", "vector.contexts", "cores")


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
    pick = draw.choice
    return {
        "cores": pick([1, 1, 2, 3, 4, 8]),
        "tcm.kib": pick([128, 256, 384, 512, 1024, 2048, 4096]),
        "dram.gb_per_s": pick([6, 12.8, 25, 50, 100, 200]),
        "vector.contexts": pick([1, 2, 3, 4, 8]),
        "vector.bytes": pick([64, 128]),
        "matrix.m": pick([16, 32]),
        "matrix.n": pick([16, 32, 64]),
        "matrix.k": pick([4, 8, 16]),
        "tcm.banks": pick([16, 32, 64]),
        "dma.engines": pick([1, 2, 2, 3]),
    }


@dataclass
class Doubling:
    seed: int
    key: str
    command: tuple
    before: int
    after: int

    @property
    def is_too_slow(self):
        return self.after > MOST_SLOWDOWN * self.before

    def __str__(self):
        change = f"{self.after / self.before - 1:+.1%} from {self.before:,}"
        return f"seed {self.seed}, twice {self.key}: {change}: {' '.join(self.command)}"


def doublings(seed):
    """None for a short run, in which a few latencies decide."""
    draw = random.Random(seed)
    network = (f"builtin:{random_network(draw)}", f"--precision={draw.choice(['w8a8', 'w8a16', 'fp16'])}")
    machine = random_machine(draw)

    def command(settings):
        return (*network, *(f"--set={key}={value}" for key, value in settings.items()))

    def cycles(settings):
        return report(*command(settings), "--timing-only")["cycles"]

    if (before := cycles(machine)) <= LEAST_CYCLES:
        return []
    return [
        Doubling(seed, key, command(machine), before, cycles(machine | {key: 2 * machine[key]}))
        for key in RESOURCES
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    found = [one for seed in range(arguments.count) for one in doublings(arguments.first + seed)]
    slow = [one for one in found if one.is_too_slow]
    print(*slow, f"{len(slow)} of {len(found)} doublings cost more than 3%", sep="\n")
    return 1 if slow else 0


if __name__ == "__main__":
    sys.exit(main())
