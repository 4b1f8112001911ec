"""Times each feature through raw gRPC, Python and frgctl, beside its floor.

Arguments: some of flows, arrays, reductions, systems, boxes, notebooks and large.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from google.protobuf.message_factory import GetMessageClass

import frgd
from floors import Floors
from frgd import Range
from frgd._connection import _encode, _open_channel, _read_settings
from frgd._messages import SERVICE
from frgd._requests import import_parts
from harness import BIN_DIR, Daemon, figure, fresh_lab, row, seconds, table

_numbers = itertools.count(1)


def unseen(value):
    """A value so close that it costs the same, but that no cache holds."""
    return value + 1e-9 * next(_numbers)


def new_name():
    return f"n{next(_numbers)}"


class Raw:
    """gRPC with the replies left as bytes."""

    def __init__(self, file):
        settings = _read_settings(file)
        self.channel = _open_channel(settings)
        self.token = [("authorization", f"Bearer {settings.token}")]

    def __call__(self, method, **request):
        """Gives the size of all replies."""
        return sum(map(len, self._replies(method, request)))

    def read(self, method, **request):
        kind = GetMessageClass(SERVICE.methods_by_name[method].output_type)
        (reply,) = self._replies(method, request)
        return kind.FromString(reply)

    def _replies(self, method, request):
        streams = SERVICE.methods_by_name[method].server_streaming
        kind = self.channel.unary_stream if streams else self.channel.unary_unary
        reply = kind(f"/{SERVICE.full_name}/{method}")(_encode(method, request), None, self.token)
        return reply if streams else [reply]

    def upload(self, parts):
        call = self.channel.stream_unary(f"/{SERVICE.full_name}/Import")
        call((_encode("Import", part) for part in parts), metadata=self.token)

    def empty_call(self):
        self.channel.unary_unary("/grpc.health.v1.Health/Check")(b"")


class Bench:
    def __init__(self, lab):
        self.client, self.frgctl, self.home = lab.client, lab.frgctl, lab.daemon.home
        self.raw = Raw(lab.daemon.file)
        self.floors = Floors(self.home, seconds(self.raw.empty_call, 200))

    def time(self, name, floor, raw, python, frgctl, repeats=9):
        """`floor` is in seconds, or a function to call afterwards."""
        ways = (
            raw,
            python,
            frgctl and (lambda: self.frgctl(frgctl() if callable(frgctl) else frgctl)),
        )
        times = [way and seconds(way, repeats) for way in ways]
        floor = floor() if callable(floor) else floor
        cells = [figure(1e3 * time) if time else "" for time in (*times, floor)]
        row(name, *cells, f"{next(filter(None, times)) / floor:.1f}")

    def query(self, name, python, frgctl, method, extra=0.0, repeats=9, **request):
        """A call whose floor is its reply's way to the client, plus `extra`."""
        floor = self.floors.call + self.raw(method, **request) / self.floors.tls + extra
        self.time(name, floor, lambda: self.raw(method, **request), python, frgctl, repeats)

    def submit(self, name, repeats=5, varied="tprime", value=-0.28, **point):
        """`varied` is the parameter that makes each flow a new one."""

        def raw():
            fields = point | {varied: unseen(value)}
            if "mesh" in fields:
                fields["mesh"] = [fields["mesh"]]
            flow = self.raw.read("Submit", parameters=fields)
            self.raw("Watch", id=str(flow.id))

        def floor():
            solver = np.median([flow.run_seconds for flow in self.client.flows(limit=3 * repeats)])
            return solver + self.floors.commit + 2 * self.floors.call

        options = "".join(f" --{key} {value}" for key, value in point.items())
        self.time(
            f"submit, {name}",
            floor,
            raw,
            lambda: self.client.submit(**point | {varied: unseen(value)}),
            lambda: f"submit --{varied} {unseen(value)}{options}",
            repeats,
        )

    def sweep(self, bands, us, nk):
        """Gives the name of one such sweep."""
        names = []

        def grid():
            names.append(new_name())
            return {
                "tprime": Range(unseen(-0.45), unseen(0), bands),
                "u": Range(3, 3 + (us > 1) / 2, us),
            }

        def raw():
            axes = [{"parameter": key, "range": vars(axis)} for key, axis in grid().items()]
            self.raw("CreateSweep", name=names[-1], grid={"base": {"nk": nk}, "axes": axes})
            self.raw("Watch", id=names[-1])

        def python():
            axes = grid()
            self.client.sweep(names[-1], nk=nk, **axes)

        def frgctl():
            axes = [f"--{key} {x.first}:{x.last}:{x.count}" for key, x in grid().items()]
            return f"sweep --name {names[-1]} --nk {nk} {' '.join(axes)}"

        def floor():
            return self.client.table(names[0])["run_seconds"].sum() / self.client.status().threads

        self.time(f"sweep of {bands * us:,}, N_k = {nk}", floor, raw, python, frgctl, 1)
        return names[0]

    def small_calls(self):
        client, point = self.client, {"tprime": -0.27}
        flow = client.submit(**point)
        self.query("status", client.status, "status", "GetStatus", repeats=51)
        self.query(
            "cache hit",
            lambda: client.submit(**point),
            "submit --tprime -0.27",
            "Submit",
            self.floors.commit,
            repeats=51,
            parameters=point,
        )
        show = partial(client.get, flow)
        self.query("show", show, f"show {flow.id}", "Get", repeats=51, id=str(flow.id))
        self.query("list of 50", lambda: client.flows(limit=50), "list", "ListFlows", repeats=51)

    def export(self, nk, snapshots):
        flow = self.client.submit(tprime=-0.26, nk=nk)
        size = 4 * snapshots * nk**3
        self.query(
            f"export of {figure(size / 1e6)} MB, N_k = {nk}",
            lambda: self.client.trajectory(flow, snapshots=snapshots),
            f"export {flow.id} -o v.npy" + (f" --snapshots {snapshots}" * (snapshots > 1)),
            "ReadFlow",
            repeats=5,
            id=flow.id,
            sampling={"snapshots": snapshots} if snapshots > 1 else None,
        )

    def import_flows(self, nk, count):
        """Gives a command that imports as much again."""
        name = self.client.sweep(new_name(), tprime=[-0.26] * count, nk=nk).name
        self.frgctl(f"export {name} -o {name}.h5 --layout neuralfrg")
        path = self.client.trajectory(self.client.flows(name)[0])
        flows = ([path.vertices] * count, path.times, {"g": range(count)})
        size = count * path.vertices.nbytes

        def command():
            return f"import {name}.h5 --name {new_name()}"

        self.time(
            f"import of {figure(size / 1e6)} MB, N_k = {nk}",
            size / min(self.floors.disk, self.floors.tls) + self.floors.commit + self.floors.call,
            lambda: self.raw.upload(import_parts(new_name(), *flows)),
            lambda: self.client.import_flows(new_name(), *flows),
            command,
            3,
        )
        return command

    def plot(self, name, kind, job):
        words = f"{kind} {job}"
        self.frgctl(f"plot {words} -o p.png --script p.gp")
        alone = seconds(lambda: subprocess.check_output(["gnuplot", self.home / "p.gp"]), 3)
        self.time(
            name, alone, None, lambda: self.client.plot(kind, job), f"plot {words} -o p.png", 3
        )


def flows(bench):
    bench.small_calls()
    for nk in (16, 40, 56, 128, 256):
        bench.submit(f"N_k = {nk}", 5 if nk < 100 else 1, nk=nk)
    for regulator in ("sharp", "omega"):
        bench.submit(regulator, regulator=regulator)
    bench.submit("no divergence", value=-0.1, mu=-2, u=2)
    bench.submit("accuracy 0.001", accuracy=0.001)
    bench.sweep(100, 1, 40)


def arrays(bench):
    for nk, snapshots in ((56, 1), (40, 32), (128, 32), (256, 1)):
        bench.export(nk, snapshots)
    bench.import_flows(16, 1)
    bench.import_flows(56, 10)
    for nk in (40, 256):
        bench.plot(
            f"plot vertex, N_k = {nk}", "vertex", bench.client.submit(tprime=-0.26, nk=nk).id
        )


def reductions(bench):
    client, floors = bench.client, bench.floors
    line = client.sweep("line", tprime=Range(-0.45, 0, 40), nk=40)
    jobs = [(f"N_k = {nk}", client.submit(tprime=-0.26, nk=nk), nk, 1) for nk in (16, 56, 256)]
    for name, job, nk, count in [*jobs, ("40 flows", line, 40, 40)]:
        # The snapshots are written and read once. Their products are in double, at half the rate.
        floats = count * 32 * nk**3 / 8
        work = (
            4 * floats / floors.memory
            + 2 * floats * (32 if count == 1 else 32 + 2 * 96) / floors.flop
        )
        python = partial(client.dmd, job, rank=8)
        command, request = f"dmd {job.id} --rank 8", {"ids": [str(job.id)], "rank": 8}
        bench.query(f"dmd, {name}", python, command, "Decompose", work, 3, **request)

    def raw_train():
        bench.raw("Train", sweep="line", name="a", seed=1)
        bench.raw("Watch", id="a")

    # 1700 steps with 78 MFLOP of matrix products each, and 80 flows to check on.
    checks = 80 * client.table(line)["run_seconds"].mean() / client.status().threads
    bench.time(
        "train on 40 flows",
        1700 * 78e6 / floors.flop + checks,
        raw_train,
        lambda: client.train(line, "b", seed=2),
        "train line --name m --seed 3",
        1,
    )
    one = {"model": "m", "surrogate_only": True, "grid": {"base": {"tprime": -0.17}}}
    command = "predict m --surrogate-only --tprime "

    def predict(**options):
        return lambda: client.predict("m", surrogate_only=True, **options)

    bench.query("predict", predict(tprime=-0.17), command + "-0.17", "Predict", repeats=51, **one)
    bench.query(
        "predict with its vertex",
        predict(tprime=-0.17, snapshots=1),
        command + "-0.17 -o v.npy",
        "Predict",
        128 * 4 * 40**3 / 8 / floors.memory,  # reads the basis
        repeats=51,
        sampling={},
        **one,
    )
    axis = {"parameter": "tprime", "range": vars(Range(-0.4, 0, 10_000))}
    bench.query(
        "predict 10,000 points",
        predict(tprime=np.linspace(-0.4, 0, 10_000)),
        command + "-0.4:0:10000",
        "Predict",
        10_000 * 2 * 55_000 / floors.flop,  # the weights that a summary passes through
        repeats=3,
        **one | {"grid": {"axes": [axis]}},
    )


def systems(bench):
    client = bench.client
    bench.submit("square", 3, value=-0.25, system="square", mu=-1, mesh=24, range=3)
    bench.submit("kagome", 3, "mu", 0, system="kagome", u=6, mesh=18, range=1.5)
    flow = client.flows(limit=1)[0]
    bench.query(
        "bands",
        partial(client.bands, "kagome"),
        "bands --system kagome",
        "GetBands",
        parameters={"system": "kagome"},
    )
    bench.query(
        "export its couplings",
        partial(client.vertex, flow),
        f"export {flow.id} -o v.npy",
        "ReadFlow",
        repeats=5,
        id=flow.id,
    )
    for kind in ("zone", "order"):
        bench.plot(f"plot {kind}", kind, flow.id)


def boxes(bench):
    client, floors = bench.client, bench.floors
    fixed = {"system": "square", "range": 1.5, "scale_min": 0.01}

    def box():
        return {"tprime": Range(unseen(-0.3), 0), "filling": Range(0.7, 1.1)}

    def raw_train():
        sides = [{"parameter": k, "first": x.first, "last": x.last} for k, x in box().items()]
        bench.raw(
            "Train", name="m", budget=100, box={"base": fixed | {"mesh": [16]}, "sides": sides}
        )
        bench.raw("Watch", id="m")

    def floor():
        """The flows, and 1950 steps with 180 MFLOP of matrix products each."""
        flows = sum(flow.run_seconds for flow in client.flows(limit=100))
        return flows / client.status().threads + 1950 * 180e6 / floors.flop

    bench.time(
        "train on a box, with 100 flows",
        floor,
        raw_train,
        lambda: client.train(budget=100, mesh=16, **fixed, **box()),
        lambda: (
            f"train --system square --mesh 16 --range 1.5 --scale-min 0.01 --budget 100 "
            f"--tprime {unseen(-0.3)}:0 --filling 0.7:1.1"
        ),
        1,
    )
    axes = {"tprime": Range(-0.29, 0, 200), "filling": Range(0.7, 1.1, 200)}
    tprime, filling = np.meshgrid(*(np.linspace(x.first, x.last, x.count) for x in axes.values()))
    bench.query(
        "its 200 x 200 map",
        lambda: client.predict("m", tprime=tprime, filling=filling, surrogate_only=True),
        "predict m --surrogate-only --tprime -0.29:0:200 --filling 0.7:1.1:200 --csv",
        "Predict",
        40_000 * 2 * 55_000 / floors.flop,
        repeats=3,
        model="m",
        surrogate_only=True,
        grid={"axes": [{"parameter": key, "range": vars(x)} for key, x in axes.items()]},
    )
    bench.plot("plot that map", "phase", "m")


def notebooks(bench):
    client, floors = bench.client, bench.floors
    sweep = client.sweep(tprime=Range(-0.3, 0, 100), nk=16)
    axis = {"parameter": "tprime", "range": vars(Range(-0.3, 0, 100))}
    bench.query(
        "a nameless sweep again",
        partial(client.sweep, tprime=Range(-0.3, 0, 100), nk=16),
        "sweep --tprime -0.3:0:100 --nk 16 --detach",
        "CreateSweep",
        floors.commit,
        grid={"base": {"nk": 16}, "axes": [axis]},
    )
    bench.query("its table", sweep.table, f"show {sweep.name} --csv", "GetTable", sweep=sweep.name)
    bench.plot("plot its phases", "phase", sweep.name)

    file = client.export(sweep, bench.home / "own.h5", snapshots=1)
    bench.time(
        "export it to HDF5",
        file.stat().st_size / min(floors.disk, floors.tls) + floors.commit,
        None,
        partial(client.export, sweep, file, snapshots=1),
        f"export {sweep.name} -o own.h5 --snapshots 1",
        5,
    )
    results = [{"result": bench.raw.read("Get", id=str(i)).flow} for i in sweep.table()["id"]]
    bench.time(
        "import that file",
        sum(part["result"].ByteSize() for part in results) / floors.tls
        + floors.commit
        + floors.call,
        lambda: bench.raw.upload([{"header": {"name": new_name()}}, *results, {"end": {}}]),
        lambda: client.import_file(file, new_name()),
        lambda: f"import own.h5 --name {new_name()}",
        5,
    )
    start_and_stop()


def start_and_stop():
    """The floor is frgd's own time until it listens."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["FRG_HOME"] = home

        def bare():
            with Daemon(BIN_DIR, home):
                pass

        def frgctl():
            for command in ("start", "stop"):
                subprocess.check_output([BIN_DIR / "frgctl", command])

        floor, *times = (seconds(way, 5) for way in (bare, lambda: frgd.start().close(), frgctl))
    cells = [figure(1e3 * time) for time in (*times, floor)]
    row("start and stop the daemon", "", *cells, f"{times[0] / floor:.1f}")


def large(bench):
    client = bench.client
    name = bench.sweep(100, 100, 16)
    ids = client.table(name)["id"].tolist()

    table_of = partial(client.table, name)
    bench.query("its table", table_of, f"show {name} --csv", "GetTable", repeats=3, sweep=name)
    bench.query(
        "export its last vertices",
        lambda: client.vertices(name),
        f"export {name} -o v.npy",
        "ReadFlows",
        repeats=1,
        flows=[{"id": i} for i in ids],
    )
    bench.plot("plot its phases", "phase", name)

    client.sweep("repeated", tprime=Range(-0.26, -0.26, 70_000), nk=16)
    import_more = bench.import_flows(96, 4)
    while client.status().database_bytes < 5e9:
        bench.frgctl(import_more())
    status = client.status()
    row(f"**{status.flows['total']:,} jobs, {status.database_bytes / 1e9:.1f} GB**", *[""] * 5)
    bench.small_calls()
    bench.submit("N_k = 40", nk=40)
    bench.export(128, 32)


def main():
    os.environ["FRG_BIN_DIR"] = str(BIN_DIR)
    for section in (flows, arrays, reductions, systems, boxes, notebooks, large):
        if sys.argv[1:] and section.__name__ not in sys.argv:
            continue
        with fresh_lab() as lab:
            bench = Bench(lab)
            bench.floors.print()
            table(f"{section.__name__}, in ms", "feature; gRPC; Python; frgctl; floor; over floor")
            section(bench)


if __name__ == "__main__":
    main()
