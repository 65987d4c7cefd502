"""Downloading an in-process model, from a hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tokenizers
import transformers

COMMIT = "abcdef0123" * 4
LOAD_TWICE = """
import pathlib, sys
from psymeter.models.in_process import loading
print(loading.load_model("lab/tiny").version)
loading.unload_model()
pathlib.Path(sys.argv[1]).touch()
print(loading.load_model("lab/tiny").version)
"""


def save_tiny_model(folder):
    config = transformers.LlamaConfig(
        vocab_size=4, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "Yes": 1, "No": 2}, "?"))
    template = "{{ messages[0].content }}"
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template).save_pretrained(folder)


@pytest.fixture
def mirror(tmp_path):
    """Serves files by name, but cannot list the repository's tree. Notes what is asked once `downloaded` exists."""
    folder, late = tmp_path / "tiny", []
    save_tiny_model(folder)

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            if (tmp_path / "downloaded").exists():
                late.append(self.path)
            file = folder / self.path.rpartition("/")[2]
            status, body = 404, b""
            if "/resolve/" in self.path and file.is_file():
                status, body = 200, file.read_bytes()
            elif self.path.startswith("/api/") and "/tree/" not in self.path:
                status, body = 200, json.dumps({"id": "lab/tiny", "sha": COMMIT}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header(*(("ETag", hashlib.sha1(body).hexdigest()) if body else ("X-Error-Code", "EntryNotFound")))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", late
        server.shutdown()


def test_a_model_downloads_from_a_mirror_that_lists_no_tree_and_then_loads_offline(mirror, tmp_path):
    address, late = mirror
    settings = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "0"}
    done = subprocess.run(
        [sys.executable, "-c", LOAD_TWICE, tmp_path / "downloaded"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == [f"commit {COMMIT[:12]}, float32"] * 2, done.stderr
    assert late == []
