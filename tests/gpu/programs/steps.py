"""Drives a whole program, for the tests and the benchmark alike.

Each argument is a round of that many steps. With none, the counts are read from standard input,
so that the benchmark can let several processes take turns. A round prints one line of JSON: a
digest of what its steps returned, and their mean time.
"""

import hashlib
import json
import math
import sys
import time


def run(step, counts=None):
    """`step(number)` must wait for the GPU, and return a number computed there."""
    done = 0
    for count in map(int, counts or sys.stdin):
        start = time.perf_counter()
        results = [step(number) for number in range(done, done + count)]
        step_us = (time.perf_counter() - start) / count * 1e6
        done += count
        if not all(map(math.isfinite, results)):
            sys.exit(f"results that are not finite would compare equal: {results}")
        digest = hashlib.sha256(repr(results).encode()).hexdigest()[:16]
        print(json.dumps({"digest": digest, "step_us": step_us}), flush=True)
