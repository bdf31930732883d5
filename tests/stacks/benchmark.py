"""Times a capture under 60 Python frames, each of a different function with a realistic size.

STACKS_PROBE=build/tests/bin/libstacks_probe.so python tests/stacks/benchmark.py
"""

import sys

import probe

FILE = "/home/user/project/.venv/lib/python3/site-packages/package/layers/module_{}.py"
BODY = "    total = len(arguments) + len(str(arguments))\n" * 8


def chain(last, count):
    for n in range(count):
        names = {"inner": last}
        source = f"def function_{n}(*arguments):\n{BODY}    return max(arguments, key=inner)"
        exec(compile(source, FILE.format(n), "exec"), names)
        last = names[f"function_{n}"]
    return last


def measure(_):
    best = min([probe.with_gil.probe_nanoseconds_per_capture(20000) for _ in range(7)])
    stack = probe.stack(probe.with_gil.probe_capture())
    print(
        f"Python {sys.version.split()[0]}: {best:.0f} ns with {stack.python_count} Python and "
        f"{stack.native_count} native frames"
    )
    return 0


chain(measure, 58)(0)
