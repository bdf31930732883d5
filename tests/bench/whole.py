"""Measures whole programs. Their processes start together, then take turns on an idle machine, so
that drift falls on every contestant alike."""

import contextlib
import json
import os
import select
import shutil
import subprocess
import time

from gpu.commands import command_for
from gpu.native import MissingError
from harness import cupool

ROUNDS = 9
WARM_UP_LIMIT, ROUND_LIMIT, EXIT_LIMIT = 90, 15, 20

# contestant -> how it is started, and its settings
CONTESTANTS = {
    "bare": ("bare", {}),
    "bare again": ("bare", {}),
    "cupool": ("preload", {}),
    "registration cache": ("preload", {"MAX_CACHED_REGISTERED": "64M"}),
    "cupool run": ("run", {}),
    "PyTorch's history": ("bare", {"env": {"RECORD_MEMORY_HISTORY": "1"}}),
    "see-through": ("see-through", {}),
} | {how: (how, {}) for how in ("guard", "guard=launch", "see-through guard", "compute-sanitizer")}
PLAIN = ("bare", "cupool")
TORCH = ("bare", "bare again", "cupool", "PyTorch's history", "see-through")
# Decoding is bound by the host, where one process can stay a few percent behind its twin.
DECODING = TORCH * 3

# title -> program and arguments, steps in a round, contestants
PROGRAMS = {
    "Thrust sort and reduce": (["thrust_steps"], 50, PLAIN),
    "PyCUDA arrays": (["pycuda_arrays.py"], 50, PLAIN),
    "PyCUDA frame loop": (["pycuda_frames.py"], 10, (*PLAIN, "registration cache")),
    "CuPy FFTs with free_all_blocks": (["cupy_fft.py"], 50, PLAIN),
    "CuPy data-dependent sizes": (["cupy_analytics.py"], 30, PLAIN),
    "CuPy small arrays, pool on": (["cupy_small.py"], 20, ("bare", "cupool run") * 3),
    "Numba": (["numba_kernels.py"], 44, PLAIN),  # Numba frees eleven arrays at a time
}
MODELS = {
    "PyTorch transformer training": (["torch_models.py", "transformer"], 4, TORCH),
    "PyTorch ResNet-50 training": (["torch_models.py", "resnet"], 4, TORCH),
    "PyTorch decoding": (["torch_models.py", "decode"], 3, DECODING),
}


class Player:
    """A running program that does a round of steps whenever it is asked."""

    def __init__(self, runner, contestant, program, *arguments):
        how, settings = CONTESTANTS[contestant]
        command, variables = command_for(program, how)
        settings = dict(settings)
        variables = variables | settings.pop("env", {})
        self.name, self.folder = contestant, runner.new_folder()
        with open(self.folder / "stderr", "w") as errors:
            self.process = subprocess.Popen(
                [*command, *arguments],
                cwd=self.folder,
                env=runner.environment(how == "preload", variables, **settings),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
            )

    def failure(self, what):
        errors = (self.folder / "stderr").read_text(errors="replace")
        return RuntimeError(f"{errors}\n{self.name} {what} (status {self.process.poll()})")

    def ask(self, steps):
        with contextlib.suppress(BrokenPipeError):  # answer() says why
            self.process.stdin.write(b"%d\n" % steps)

    def answer(self, deadline):
        output = self.process.stdout
        if select.select([output], [], [], max(0, deadline - time.monotonic()))[0]:
            with contextlib.suppress(ValueError):
                return json.loads(output.readline())
        self.process.kill()
        raise self.failure("gave no answer")

    def play(self, steps, round_number):
        """Within a round all play on the same processor, since virtual ones differ."""
        cpus = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(self.process.pid, {cpus[round_number % len(cpus)]})
        self.ask(steps)
        answer = self.answer(time.monotonic() + ROUND_LIMIT)
        os.sched_setaffinity(self.process.pid, cpus)
        return answer

    def finish(self):
        try:
            if self.process.wait(EXIT_LIMIT):
                raise self.failure("failed")
        except subprocess.TimeoutExpired:
            raise self.failure("did not exit") from None
        finally:
            self.process.kill()


def take_turns(results, title, steps, players):
    # The first rounds refill what decayed while other programs ran.
    for number in range(-2, ROUNDS):
        answers = [(player.name, player.play(steps, number)) for player in players]
        same = len({answer["digest"] for _, answer in answers}) == 1
        results.same_output[title] = same and results.same_output.get(title, True)
        if number >= 0:
            for name, answer in answers:
                results.add(title, name, answer["step_us"])
    if not results.same_output[title]:
        raise RuntimeError(f"the outputs differ; the last were {answers}")


@contextlib.contextmanager
def contest(runner, results, programs):
    """Plays every program; the body runs while the players are still alive, and idle."""
    everyone, ready = [], {title: [] for title in programs}
    try:
        for title, (program, steps, contestants) in programs.items():
            with results.attempt(title):
                for contestant in contestants:
                    everyone.append((title, player := Player(runner, contestant, *program)))
                    player.ask(steps)
        deadline = time.monotonic() + WARM_UP_LIMIT
        for title, player in everyone:
            with results.attempt(title):
                player.answer(deadline)
                ready[title].append(player)
        for title, players in ready.items():
            if len(players) > 1:
                with results.attempt(title):
                    take_turns(results, title, programs[title][1], players)
        yield ready
    finally:
        for _, player in everyone:
            player.process.stdin.close()
        for title, players in ready.items():
            for player in players:
                with results.attempt(title):
                    player.finish()


def programs(runner, results):
    with contest(runner, results, PROGRAMS):
        pass


def pytorch(runner, results):
    with contest(runner, results, MODELS) as ready:
        for player in ready["PyTorch transformer training"]:
            # A running job's capture has no names yet, so the report has all its work to do.
            for capture in player.folder.glob("cupool.*.json"):
                time_report(results, player.name, capture)


def why(runner, results):
    run = runner.python("tests/e2e/keeping.py", "crowd", WHY="on")
    for seconds in run.stdout.split():
        results.add("why", "cupool", float(seconds))


def time_report(results, contestant, capture):
    for _ in range(3):
        start = time.perf_counter()
        cupool("report", capture).check_returncode()
        results.add("report", contestant, time.perf_counter() - start)


def leak_check(runner, results):
    """The Thrust program, start to end, under each leak checker."""
    sanitizer = shutil.which("compute-sanitizer")
    if not sanitizer:
        raise MissingError("compute-sanitizer is not on PATH")
    command, variables = command_for("thrust_steps", "bare")
    launchers = {"bare": [], "cupool": [], "compute-sanitizer": [sanitizer, "--leak-check", "full"]}
    for name, launcher in launchers.items():
        start = time.perf_counter()
        run = runner.run(
            *launcher, *command, *[20] * 8, preload=name == "cupool", env=variables, timeout=30
        )
        results.add("leakcheck.run", name, time.perf_counter() - start)
        rounds = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
        for answer in rounds[1:]:
            results.add("leakcheck.step", name, answer["step_us"])
