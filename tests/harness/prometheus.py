"""A real Prometheus on loopback, which scrapes values that a test supplies."""

import json
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.sandbox.ports import free_port
from tests.harness.waiting import eventually


@contextmanager
def serving(answer):
    """`answer` takes the request, and returns the status and the body. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = answer(self)
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


class Prometheus(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self.url = folder, f"http://127.0.0.1:{free_port()}"
        self.series = {}
        """By name with labels: a number, or a function that is called at each scrape."""

    def __enter__(self):
        program = shutil.which("prometheus")
        assert program, "These tests need Prometheus: apt-get install prometheus"
        target = self.enter_context(serving(self._exposition))
        job = {"job_name": "test", "scrape_interval": "500ms", "static_configs": [{"targets": [target]}]}
        (config := self._folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        flags = {"config.file": config, "storage.tsdb.path": self._folder / "data", "web.listen-address": self.url[7:]}
        log = self.enter_context((self._folder / "log").open("w"))
        process = self.enter_context(subprocess.Popen([program, *(f"--{k}={v}" for k, v in flags.items())], stderr=log))
        self.callback(process.kill)
        return self

    def _exposition(self, _request):
        values = {name: each() if callable(each) else each for name, each in self.series.copy().items()}
        return 200, "".join(f"{name} {value}\n" for name, value in values.items())

    def set(self, series, value):
        """Returns once Prometheus has scraped it."""
        self.series[series] = value
        eventually(lambda: self.values(series) == [str(value)])

    def values(self, query):
        with suppress(httpx.TransportError, ValueError):
            answer = httpx.post(f"{self.url}/api/v1/query", data={"query": query}, trust_env=False).json()
            return [each["value"][1] for each in answer["data"]["result"]]
        return None


def provider(name, url, **fields):
    return kinds.ANALYSIS_PROVIDER.new(Key("", name), spec={"prometheus": {"url": url, **fields}})


def analysis(provider_name, query, **fields):
    spec = {"provider": provider_name, "query": query, "max": "0.5", "interval": "1s", "count": 2} | fields
    return {"type": "Analysis", "analysis": spec}
