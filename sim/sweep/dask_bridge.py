"""Stands in for a sweep's workers: passes each job on standard input to Dask, and prints its answer.

hexlane runs this text as the main module, so its functions travel by value, and a Dask worker needs
only the hexlane command. Each job carries its files, so it needs no shared file system either.
"""

import json
import logging
import os
import select
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker

PIECE_BYTES = 32 << 20
POLL_MILLISECONDS = 200
CLOSING_SECONDS = 1

Message = dict[str, Any]


def lay_out(job: Message, pieces: dict[str, list[bytes]], store: Path, root: Path) -> Path:
    """Puts the job's files where they are on the sweep's host, but under `root`."""
    folder = root / str(job["folder"]).lstrip("/")
    folder.mkdir(parents=True, exist_ok=True)
    for name, digest in job["files"].items():
        kept = store / digest
        if not kept.exists():
            unfinished = root / digest
            with unfinished.open("wb") as file:
                file.writelines(pieces[digest])
            unfinished.chmod(0o555)
            unfinished.replace(kept)
        path = Path(os.path.normpath(folder / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.hardlink_to(kept)
    return folder


def is_cancelled() -> bool:
    """Dask cannot stop a task that runs. It only marks one that nobody wants any more."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def ask(program: str, job: Message) -> Message:
    """The worker stops its run when its input closes. A terminal's Ctrl-C would end it before it could."""
    command, pipe = [program, "sweep-worker"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True) as worker:
        assert worker.stdin is not None
        assert worker.stdout is not None
        worker.stdin.write(json.dumps(job).encode() + b"\n")
        answers = select.poll()
        answers.register(worker.stdout, select.POLLIN)
        while not answers.poll(POLL_MILLISECONDS):
            if is_cancelled():
                return {"reason": "it was cancelled"}
        answer = worker.stdout.readline()
    return dict(json.loads(answer)) if answer else {"reason": "its worker process ended with no result"}


def run_point(line: str, pieces: dict[str, list[bytes]], own_program: str) -> Message:
    job = json.loads(line)
    store = Path(get_worker().local_directory) / "hexlane"
    store.mkdir(exist_ok=True)
    answer: Message = {"fatal": "a Dask worker has no hexlane command; install it beside Dask there"}
    with tempfile.TemporaryDirectory(dir=store) as root:
        job["folder"] = str(lay_out(job, pieces, store, Path(root)))
        for candidate in (str(Path(sys.executable).with_name("hexlane")), "hexlane", own_program):
            if "fatal" in answer and (program := shutil.which(candidate)):
                answer = ask(program, job)
    return answer


class Bridge:
    def __init__(self, client: Client, program: str) -> None:
        self.client = client
        self.program = program
        self.pieces: dict[str, list[Future]] = {}
        self.running: set[Future] = set()

    def upload(self, path: Path) -> list[Future]:
        """As tasks, which the scheduler can run again; scattered data would die with its worker."""
        with path.open("rb") as file:
            chunks = iter(partial(file.read, PIECE_BYTES), b"")
            return [self.client.submit(bytes, chunk, key=f"hexlane-file-{uuid.uuid4()}") for chunk in chunks]

    def submit(self, line: str) -> None:
        job = json.loads(line)
        for name, digest in job["files"].items():
            if digest not in self.pieces:
                self.pieces[digest] = self.upload(Path(job["folder"]) / name)
        needed = {digest: self.pieces[digest] for digest in job["files"].values()}
        future = self.client.submit(run_point, line, needed, self.program, pure=False)
        self.running.add(future)
        future.add_done_callback(partial(self.finish, job["id"]))

    def finish(self, number: int, future: Future) -> None:
        try:
            answer = future.result()
        except KilledWorker:
            answer = {"reason": "each Dask worker that tried it died; it may need more memory"}
        except BaseException as error:
            answer = {"fatal": f"Dask could not run a point: {error!r}"}
        self.running.discard(future)
        tell({**answer, "id": number})


def tell(message: Message) -> None:
    with TELLING, suppress(ConnectionError):
        ANSWERS.write(json.dumps(message) + "\n")
        ANSWERS.flush()


def end_with_the_sweep() -> None:
    """Even while connecting or uploading. The scheduler cancels the tasks of a client that has gone."""
    sweep = select.poll()
    sweep.register(sys.stdin, select.POLLRDHUP)
    sweep.poll()
    logging.disable()  # Whatever is cancelled now is no news.
    time.sleep(CLOSING_SECONDS)
    os._exit(0)


def main(address: str, program: str) -> None:
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        tell({"fatal": f"--scheduler {address}: no Dask scheduler answers: {error}"})
        return
    if not client.nthreads():
        print("hexlane: waiting for the cluster's first worker", file=sys.stderr)
    warnings.filterwarnings("ignore", "Sending large graph")  # The files go that way on purpose.
    bridge = Bridge(client, program)
    # A sweep that is stopped may leave half a line, or answers unread.
    with suppress(ConnectionResetError):
        for line in sys.stdin:
            if line.endswith("\n"):
                bridge.submit(line)
    client.close()
    os._exit(0)  # Exiting in the usual way would try again to send what the sweep did not take.


if __name__ == "__main__":
    ANSWERS = os.fdopen(os.dup(1), "w")
    TELLING = threading.Lock()
    os.dup2(2, 1)  # Whatever a library prints must not pass for an answer.
    threading.Thread(target=end_with_the_sweep, daemon=True).start()
    main(*sys.argv[1:])
