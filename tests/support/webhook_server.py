"""An HTTP receiver on the loopback interface."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer


class WebhookServer(HTTPServer):
    """Responds with the status that `get_status` returns for the request's JSON."""

    def __init__(self, get_status=lambda body: 200, headers=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.get_status, self.headers = get_status, dict(headers)
        self.accepted, self.request_times = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cret"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def get_transitions(self):
        return [(alert["subject"], alert["state"]) for alert in self.accepted]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (status := self.server.get_status(body)) == 200:
            self.server.accepted.append(body)
        self.server.request_times.append(time.monotonic())
        self.send_response(status)
        for header in self.server.headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass
