"""Running one command as several workers on this machine. It imports no TensorFlow."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence

# How long the chief may take to write its last checkpoint.
_SAVING_SECONDS = 600
_IS_WORKER = "TFZOO_LOCAL_WORKER"


def run_workers(command: Sequence[str], count: int) -> int:
    """Waits for `count` copies on the CPU, and returns the first status that is not zero.

    If one fails, the others are ended: they would wait for it for ever.
    """
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        addresses = [f"127.0.0.1:{own.getsockname()[1]}" for own in sockets]
    shared = {"TF_NUM_INTRAOP_THREADS": str(max((os.cpu_count() or 1) // count, 1)), **os.environ}
    workers = []
    for index in range(count):
        cluster = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
        environment = {**shared, "TF_CONFIG": json.dumps(cluster), "CUDA_VISIBLE_DEVICES": ""}
        environment[_IS_WORKER] = "1"
        silence = subprocess.DEVNULL if index else None
        workers.append(
            subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=silence)
        )
    print(
        f"Started {count} workers, with pids {' '.join(str(w.pid) for w in workers)}.", flush=True
    )
    # Ctrl-C reaches them by itself. One worker's SIGTERM stops all after the same step.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: workers[0].terminate())
    try:
        while not any(statuses := [worker.poll() for worker in workers]) and None in statuses:
            time.sleep(0.1)
        status = next(filter(None, statuses), 0)
        if status in (128 + signal.SIGTERM, 128 + signal.SIGINT):
            with contextlib.suppress(subprocess.TimeoutExpired):
                workers[0].wait(_SAVING_SECONDS)
        return status if status >= 0 else 128 - status
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def end_with_launcher() -> bool:
    """In a worker of `run_workers`, ends the process once that is gone. Says whether it is one."""

    def wait() -> None:
        # The launcher holds the other end of this pipe, which closes however it dies.
        os.read(0, 1)
        os._exit(1)

    if _IS_WORKER in os.environ:
        threading.Thread(target=wait, daemon=True).start()
    return _IS_WORKER in os.environ
