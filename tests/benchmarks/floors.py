"""What this machine can do at best, measured without frgd's code."""

import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness import figure, row, seconds, table

BLOCK = bytes(1 << 20)
BLOCKS = 256


class Floors:
    """Times in seconds, and rates per second. `call` is the time of an empty gRPC call."""

    def __init__(self, home, call):
        self.call = call
        matrix = np.ones((3000, 3000), np.float32)
        self.flop = 2 * 3000**3 / min(seconds(lambda: matrix @ matrix) for _ in range(4))
        source, target = np.ones((2, BLOCKS << 20), np.uint8)
        self.memory = source.size / seconds(lambda: np.copyto(target, source), 5)
        self.disk = source.size / seconds(lambda: _write(home / "floor", BLOCK, BLOCKS), 3)
        with open(home / "floor", "r+b", buffering=0) as file:
            self.commit = seconds(lambda: (file.write(BLOCK[:65536]), os.fsync(file.fileno())), 50)
        (home / "floor").unlink()
        self.tls = source.size / min(
            seconds(lambda: _stream(home / "identity.pem")) for _ in range(3)
        )

    def print(self):
        table("Floors", "what; measured")
        row("float32 matrix product", f"{figure(self.flop / 1e9)} GFLOP/s")
        row("copy in memory", f"{figure(self.memory / 1e6)} MB/s")
        row("write and sync a file", f"{figure(self.disk / 1e6)} MB/s")
        row("TLS between two threads", f"{figure(self.tls / 1e6)} MB/s")
        row("write and sync 64 KiB", f"{figure(self.commit * 1e3)} ms")
        row("empty gRPC call", f"{figure(self.call * 1e3)} ms")


def _write(path, block, count):
    with open(path, "wb", buffering=0) as file:
        for _ in range(count):
            file.write(block)
        os.fsync(file.fileno())


def _stream(identity):
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    server.load_cert_chain(identity)
    client.load_verify_locations(identity)
    near, far = socket.socketpair()

    def send():
        with server.wrap_socket(far, server_side=True) as out:
            for _ in range(BLOCKS):
                out.sendall(BLOCK)

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        with client.wrap_socket(near, server_hostname="frgd") as incoming:
            buffer = bytearray(BLOCK)
            while incoming.recv_into(buffer):
                pass
        sending.result()
