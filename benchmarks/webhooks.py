#!/usr/bin/env python3
"""Sends the built daemon a burst of signed commands while it stores a night, and times its answers.

Exits 1 if the 99th percentile misses its target, if a command is lost, or if the burst began
too late to meet the night. The daemon's GitHub is a stub on loopback that agrees to everything.
"""

import argparse
import hmac
import http.client
import http.server
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

TARGET_P99 = 0.250
SECRET = "benchmark-secret"
REPO = "acme/widgets"
# A real issue_comment payload is about this large.
PADDING = "x" * 12_000


class GitHubStub(http.server.BaseHTTPRequestHandler):
    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        anything = {"id": 1, "number": 1, "permission": "write", "default_branch": "main"}
        body = json.dumps([] if "?" in self.path else anything).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_: object) -> None:
        pass


def commit(repo: Path) -> None:
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.invalid"]
    for command in (["add", "."], [*identity, "commit", "--quiet", "--allow-empty", "-m", "Night"]):
        subprocess.run(["git", "-C", repo, *command], check=True)


def prepare(folder: Path, series: int, github_port: int) -> None:
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder / "repo"], check=True)
    rows = [{"name": f"op/{index}", "value": 1 + index} for index in range(series)]
    (folder / "repo/figures.json").write_text(json.dumps({"schema": 1, "measurements": rows}))
    commit(folder / "repo")
    config = {
        "project": {"repo": "repo"},
        "suites": [{"name": "ops", "run": "cat figures.json"}],
        "testbeds": [{"name": "local", "canaries": False}],
        "github": {"repo": REPO, "api_url": f"http://127.0.0.1:{github_port}"},
        "server": {"listen": "127.0.0.1:0"},
    }
    (folder / "perfsheriff.yaml").write_text(json.dumps(config))


def count(folder: Path, rows: str) -> int:
    with closing(sqlite3.connect(folder / ".perfsheriff/store.sqlite")) as store:
        return int(store.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def is_being_written(folder: Path) -> bool:
    """Whether somebody holds the store's write lock for longer than a small step would."""
    with closing(sqlite3.connect(folder / ".perfsheriff/store.sqlite", timeout=0.005)) as store:
        try:
            store.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
        return False


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("the daemon got stuck")
        time.sleep(0.002)


def deliver(port: int, event: str, payload: object) -> tuple[int, float]:
    body = json.dumps(payload).encode()
    signature = "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
    start = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("POST", "/webhook", body, headers)
        return connection.getresponse().status, time.perf_counter() - start


def command_event(number: int) -> object:
    return {
        "action": "created",
        "repository": {"full_name": REPO},
        "issue": {"number": number, "body": PADDING},
        "comment": {"id": number, "body": "/perf status", "user": {"login": "mona"}},
    }


def measure(folder: Path, arguments: argparse.Namespace) -> bool:
    def listening() -> list[str]:
        return re.findall(r"listening on http://127.0.0.1:(\d+)", (folder / "log").read_text())

    def nights() -> int:
        return count(folder, "nights WHERE state = 'measured'")

    wait_until(listening)
    port = int(listening()[0])
    wait_until(lambda: nights() == 1 and count(folder, "inbox WHERE NOT held") == 0)
    commit(folder / "repo")
    deliver(port, "push", {"ref": "refs/heads/main"})
    # The worst moment: the night's task has its answer, and its points are being written.
    wait_until(lambda: count(folder, "tasks WHERE state = 'done'") == 2)
    wait_until(lambda: is_being_written(folder) or nights() == 2)
    overlapped = nights() == 1
    start = time.monotonic()
    events = [command_event(number) for number in range(1, arguments.webhooks + 1)]
    with ThreadPoolExecutor(arguments.clients) as clients:
        answers = list(clients.map(lambda event: deliver(port, "issue_comment", event), events))
    wait_until(lambda: nights() == 2 and not any(folder.glob(".perfsheriff/deliveries/*")))
    lost = len(events) - count(folder, "orders")

    refused = sum(status != 202 for status, _ in answers)
    times = sorted(seconds for _, seconds in answers)
    p99 = times[len(times) * 99 // 100]
    print(
        f"{len(events)} webhooks from {arguments.clients} clients; a night of {arguments.series} "
        f"series was {'' if overlapped else 'NOT '}being stored as they began\n"
        f"median {times[len(times) // 2] * 1e3:.0f} ms, p99 {p99 * 1e3:.0f} ms "
        f"(target {TARGET_P99 * 1e3:.0f}), worst {times[-1] * 1e3:.0f} ms; "
        f"{refused} refused, {lost} lost",
        flush=True,
    )
    wait_until(lambda: count(folder, "orders WHERE state != 'done'") == 0)
    print(f"all were carried out within {time.monotonic() - start:.0f} s")
    return overlapped and p99 < TARGET_P99 and refused == lost == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build/bin/perfsheriff"
    parser.add_argument("--program", type=Path, default=built)
    parser.add_argument("--webhooks", type=int, default=1_000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--series", type=int, default=10_000)
    arguments = parser.parse_args()

    github = http.server.ThreadingHTTPServer(("127.0.0.1", 0), GitHubStub)
    threading.Thread(target=github.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("w") as log:
        folder = Path(name)
        prepare(folder, arguments.series, github.server_port)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": name,
            "PERFSHERIFF_LOCK_DIR": str(folder / "locks"),
            "GITHUB_TOKEN": "benchmark-token",
            "PERFSHERIFF_WEBHOOK_SECRET": SECRET,
        }
        command = [arguments.program.resolve(), "serve"]
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as daemon:
            try:
                return 0 if measure(folder, arguments) else 1
            finally:
                daemon.terminate()


if __name__ == "__main__":
    sys.exit(main())
