"""Compares captured frames with sys._getframe. Run with a scenario's name, under any Python."""

import asyncio
import contextlib
import functools
import gc
import itertools
import os
import sys
import threading
import weakref

import probe
from probe import DEPTH, with_gil, without_gil

SCENARIOS = {}
checks, failures = [], []


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def check(*_):
    """Notes failures instead of raising them, since deallocators swallow exceptions."""
    for library in (with_gil, without_gil):
        number, frame, line = library.probe_capture(), sys._getframe(), sys._getframe().f_lineno
        expected = [("check", __file__, line)]
        while frame := frame.f_back:
            expected.append((frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno or 0))
        found = probe.places(number), probe.stack(number).python_truncated
        if found != (expected[:DEPTH], len(expected) > DEPTH):
            failures.append(f"found {found}\nexpected {expected}")
    checks.append(number)
    return number


class Checked:
    __del__ = check


class CapturedFromC:
    """Its deallocator captures with no Python frame of its own above the one being torn down."""

    __del__ = staticmethod(with_gil.probe_capture)


@scenario
def calls():
    def recurse(levels):
        return recurse(levels - 1) if levels else check()

    for levels in range(DEPTH + 5):
        recurse(levels)
    max(
        0,
        check(),
        *[check() for _ in range(2)],
        key=lambda _: check(),
    )
    version = "{}.{}".format(*sys.version_info)
    assert (with_gil.probe_version().decode(), with_gil.probe_problem()) == (version, None)


@scenario
def long_functions():
    lines = [
        "if check():" + "\n" * (n % 300) + f" x = [{'check, ' * (n % 200)}]"
        for n in range(0, 900, 7)
    ]
    lines.append("for _ in range(2): max(check(),\n" + "\n" * 1000 + "check())")
    exec(compile("\n".join(lines), "long.py", "exec"), {"check": check})


@scenario
def generators():
    def inner():
        try:
            yield check()
            yield check()
        finally:
            check()

    def outer():
        yield from inner()

    for _ in range(100):
        for _ in outer():
            check()
        for finish in (lambda g: g.close(), lambda g: g.throw(KeyError), lambda g: None):
            generator = outer()
            next(generator)
            with contextlib.suppress(KeyError):
                finish(generator)


@scenario
def coroutines():
    async def ticks():
        for _ in range(20):
            await asyncio.sleep(0)
            yield check()

    async def task():
        return [check() async for _ in ticks()]

    async def main():
        await asyncio.gather(task(), task())

    asyncio.run(main())


@scenario
def hot_constructors():
    class Array:
        def __init__(self):
            check()

        @property
        def size(self):
            return check()

        def __getitem__(self, index):
            return check()

    for _ in range(300):
        Array()[Array().size]


@scenario
def reused_addresses():
    addresses = set()
    for folder, n in itertools.product(("generated", "/a/long/way" * 8), range(150)):
        # One thing changes at a time: the line, the name, the file.
        line, name, file = (n + 2) // 3 % 7, f"f{(n + 1) // 3 % 7}", f"{folder}{n // 3 % 7}.py"
        names = {"check": check}
        exec(compile(f"def {name}():" + "\n" * line + " check()", file, "exec"), names)
        addresses.add(id(names[name].__code__))
        names[name]()
        names.clear()
        gc.collect(0)  # a free-threaded build frees code only here
    assert len(addresses) < 150


@scenario
def more_places_than_the_cache_holds():
    source = "\n".join(["found.append(capture())"] * 500)
    kept = [compile(source, f"{n}.py", "exec") for n in range(70)]
    for code in kept + kept[:2]:
        found = []
        exec(code, {"found": found, "capture": with_gil.probe_capture})
        for line in (1, 250, 500):
            assert probe.places(found[line - 1])[0] == ("<module>", code.co_filename, line)
    check()


@scenario
def names():
    class Text(str):
        pass

    def function():
        return check()

    def run(name, file):
        function.__code__ = function.__code__.replace(co_name=name, co_filename=file)
        return probe.places(function())[1][:2]

    for text in ("é", "größe_计算", "🐍.py", "", Text("sübclass"), Text("subclass")):
        assert run(text, text) == (text, text)
    assert not failures
    assert run("a\0b", "\udcff.py") == ("a\ufffdb", "\ufffd.py")
    assert run("f", "计" * 5000) == ("f", "计" * 1364)
    failures.clear()


@scenario
def deallocators():
    def returns(kind):
        _local = kind()

    def raises(kind):
        [kind(), 1 / 0]

    def suspends(kind):
        _local = kind()
        yield

    def owns_through_its_code(kind):
        code = compile("None", "gone.py", "eval")
        return type(returns)(code.replace(co_consts=(*code.co_consts, kind())), {})

    for kind in (Checked, CapturedFromC) * 100:
        returns(kind)
        with contextlib.suppress(ZeroDivisionError):
            raises(kind)
        next(suspends(kind))
        list(suspends(kind))
        owns_through_its_code(kind)()
        weakref.finalize(kind(), check)


@scenario
def garbage_collection():
    def closure(value):
        yield lambda: value

    # So that collections start inside frames that are still being set up.
    gc.set_threshold(1)
    for kind in (Checked, CapturedFromC) * 100:
        cycle = kind()
        cycle.itself = cycle
        del cycle
        list(closure(kind))
    gc.collect()


@scenario
def tracing():
    def traced():
        for _ in range(2):
            check()

    def tracer(_frame, event, _argument):
        if event == "line":
            check()
        return tracer

    sys.settrace(lambda frame, *_: tracer if frame.f_code is traced.__code__ else None)
    traced()
    sys.settrace(None)


@scenario
def threads():
    def work():
        for _ in range(200):
            check()

    threading.stack_size(256 << 10)
    workers = [threading.Thread(target=work) for _ in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    stateless = probe.stack(without_gil.probe_capture_in_new_thread())
    assert stateless.native_count > 0 and stateless.python_count == 0


@scenario
def entry_flags():
    def called_from_c(*_):
        return check()

    def called_from_python():
        return functools.reduce(called_from_c, "ab")

    flags = [frame.entry for frame in probe.python_frames(called_from_python())]
    inlines = sys.version_info >= (3, 11)
    assert flags == [not inlines, True, not inlines, not inlines, True], flags


@scenario
def exit_while_daemon_threads_capture():
    def work(levels):
        if levels:
            max([levels - 1], key=work)
        started.release()
        without_gil.probe_nanoseconds_per_capture(1 << 30)

    started = threading.Semaphore(0)
    for _ in range(4):
        threading.Thread(target=work, args=(30,), daemon=True).start()
        started.acquire()
    check()


@scenario
def shutdown():
    class Last:
        def __del__(self, library=with_gil, write=os.write):
            stack = library.probe_stack(library.probe_capture()).contents
            if library.probe_finalizing() and stack.native_count and not stack.python_count:
                write(1, b"shut down\n")

    check()
    assert not with_gil.probe_finalizing()
    sys.last = Last()


if __name__ == "__main__":
    SCENARIOS[sys.argv[1]]()
    assert checks
    assert not failures, failures[0]
