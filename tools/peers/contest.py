"""Runs the contestants in turn, each in a process of its own."""

import json
import math
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from .answers import Sample, disagreement
from .inputs import ON_GPU

OURS = "arrayfuse"
# Our own Python package, which can be timed as a peer is.
PACKAGE = "Python"
CPU_PEERS = ["NumPy", "numexpr", "JAX"]
GPU_PEERS = ["CuPy", "torch.compile", "JAX"]
TURN_SECONDS = 0.15
WORKER = [sys.executable, "-m", f"{__package__}.worker"]


class Died(Exception):
    """A contestant's process ended before it had answered."""


class Contestant:
    """It is stopped between requests, as idle thread pools spin and would slow the next one."""

    def __init__(self, name: str, command: list[str], cleanup: ExitStack) -> None:
        self.name = name
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        cleanup.enter_context(self.process)
        cleanup.callback(self.process.kill)
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout

    def send(self, **request: object) -> None:
        self.process.send_signal(signal.SIGCONT)
        # `receive` reports a death.
        with suppress(BrokenPipeError):
            os.write(self.requests.fileno(), json.dumps(request).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        if not (line := self.replies.readline()):
            raise Died(f"{self.name} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return dict(json.loads(line))

    def ask(self, **request: object) -> dict[str, Any]:
        self.send(**request)
        return self.receive()


@dataclass(frozen=True)
class Row:
    name: str
    scale: float
    # arrayfuse's peak of memory, over its inputs and outputs. A whole program has none.
    peak: float | None
    ours: float
    # Seconds, by peer.
    theirs: dict[str, float]

    @property
    def speedup(self) -> float | None:
        """Against the best peer."""
        times = [time for peer, time in self.theirs.items() if peer != PACKAGE]
        return min(times) / self.ours if times else None


@dataclass
class Contest:
    ours: Contestant
    device: str
    gpu: int | None
    # Only where our own contestant is the package. The benchmark knows its scale, and says it.
    scale: float | None = None
    peers: list[Contestant] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    # Wrong answers, and peers that broke.
    failures: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, command: list[str], names: list[str] | None, cleanup: ExitStack) -> "Contest":
        ours = Contestant(OURS, command, cleanup)
        greeting = ours.receive()
        contest = cls(ours, greeting["about"], greeting["gpu"])
        contest.invite(names, cleanup)
        return contest

    @classmethod
    def start_in_python(
        cls, scale: float | None, names: list[str] | None, cleanup: ExitStack
    ) -> "Contest":
        """With the package as our contestant, and so not among the peers."""
        ours = Contestant(OURS, [*WORKER, PACKAGE], cleanup)
        greeting = ours.receive()
        if "missing" in greeting:
            raise Died(f"the Python package is missing: {greeting['missing']}")
        about, gpu = greeting["device"]["about"], greeting["device"]["gpu"]
        contest = cls(ours, about, gpu, scale or (1 if gpu is None else ON_GPU))
        contest.invite([name for name in names or [] if name != PACKAGE], cleanup)
        return contest

    def invite(self, names: list[str] | None, cleanup: ExitStack) -> None:
        gpu = [] if self.gpu is None else [str(self.gpu)]
        names = names or (GPU_PEERS if gpu else CPU_PEERS)
        for peer in [Contestant(name, [*WORKER, name, *gpu], cleanup) for name in names]:
            try:
                greeting = peer.receive()
            except Died as death:
                greeting = {"missing": str(death)}
            if "missing" in greeting:
                self.missing[peer.name] = greeting["missing"]
            else:
                self.peers.append(peer)
                self.versions[peer.name] = greeting["about"]

    def run(self, name: str, rounds: int) -> Row:
        if self.scale is None:
            loaded = self.ours.ask(load=name)
        else:
            loaded = self.ours.ask(load=name, scale=self.scale) | {
                "scale": self.scale,
                "peak": None,
            }
            if loaded["errors"]:
                raise Died(f"`{name}`: {OURS} raised {loaded['errors'][0]}")
        for peer in self.peers:
            peer.send(load=name, scale=loaded["scale"])
        entrants = [
            peer for peer in list(self.peers) if self.admit(peer, name, loaded["answers"][0])
        ]
        best = dict.fromkeys([self.ours, *entrants], math.inf)
        for _ in range(rounds):
            for contestant in best:
                best[contestant] = min(
                    best[contestant], contestant.ask(time=TURN_SECONDS)["seconds"]
                )
        for contestant in self.ours, *self.peers:
            contestant.ask()
        theirs = {peer.name: best[peer] for peer in entrants}
        return Row(name, loaded["scale"], loaded["peak"], best[self.ours], theirs)

    def admit(self, peer: Contestant, name: str, answer: list[Sample]) -> bool:
        """Whether the peer has loaded the workload, and gives arrayfuse's answer."""
        try:
            reply = peer.receive()
        except Died as death:
            self.failures.append(f"`{name}`: {death}")
            self.peers.remove(peer)
            return False
        differences = [
            text for one in reply["answers"] if (text := disagreement(peer.name, name, answer, one))
        ]
        self.failures += [f"`{name}`: {peer.name} raised {text}" for text in reply["errors"]]
        self.failures += [
            f"`{name}`: {OURS} and {peer.name} disagree: {text}" for text in differences
        ]
        return bool(reply["answers"]) and not differences
