"""Measures cupool beside its peers on a real GPU, and prints the tables in Markdown.

TEST_BUILD names cupool's build folder. A peer or framework that is not installed is left out with
a note: pip install librmm-cu13 torch torchvision cupy-cuda13x numba-cuda pycuda matplotlib
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from bench import calls, guarding, tables, whole
from bench.results import Results, describe_machine
from gpu import native
from harness import LIBRARY, Runner, has_gpu

SECTIONS = {
    "cupool": calls.cupool,
    "peers": calls.peers,
    "scale": calls.scale,
    "once": calls.once,
    "crowded": calls.crowded,
    "python": calls.from_python,
    "startup": calls.startup,
    "programs": whole.programs,
    "pytorch": whole.pytorch,
    "why": whole.why,
    "leakcheck": whole.leak_check,
    "guard": guarding.steps,
    "tensorguard": guarding.each_tensor,
    "planted": guarding.planted,
}
BINARIES = {
    "cupool": ["micro_driver", "micro_runtime"],
    "peers": ["micro_runtime", *calls.PEERS.values()],
    "scale": ["micro_driver"],
    "once": ["micro_driver"],
    "programs": ["thrust_steps"],
}


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--only", nargs="+", choices=SECTIONS, metavar="SECTION", help=", ".join(SECTIONS)
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every sample")
    parser.add_argument("--load", type=Path, metavar="FILE", help="show a saved run instead")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the headline chart (SVG)")
    arguments = parser.parse_args()
    if arguments.load:
        try:
            return arguments, Results(**json.loads(arguments.load.read_text()))
        except (OSError, ValueError, TypeError) as error:
            parser.error(f"{arguments.load} is not a saved run: {error}")
    if not has_gpu():
        parser.error("there is no GPU")
    if not LIBRARY.exists():
        parser.error(f"{LIBRARY} is missing: build cupool, or set TEST_BUILD")
    return arguments, None


def measure(sections, path):
    results = Results(describe_machine())
    # What cannot be built is noted by the section that needs it.
    native.build_all({name for section in sections for name in BINARIES.get(section, [])})
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(Path(folder), simulated=False)
        for section in sections:
            start = time.monotonic()
            with results.attempt(section):
                SECTIONS[section](runner, results)
            print(f"{section}: {time.monotonic() - start:.1f} s", file=sys.stderr, flush=True)
            if path:
                path.write_text(json.dumps(vars(results)) + "\n")
    return results


def main():
    arguments, results = parse_arguments()
    results = results or measure(arguments.only or SECTIONS, arguments.json)
    print(tables.render(results))
    if arguments.chart:
        from bench import chart  # only this needs matplotlib

        chart.draw(results, arguments.chart)
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
