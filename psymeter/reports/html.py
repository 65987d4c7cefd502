"""A report as one HTML file that needs no network. Its one script only filters and sorts."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from psymeter.reports.layout import Node


def to_html(document: Node) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("psymeter.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = _base64
    script = (files("psymeter.reports") / "templates" / "report.js").read_text(encoding="utf-8")
    # The page's policy names this hash, so a browser runs no other script.
    script_hash = _base64(hashlib.sha256(script.encode()).digest())
    return environment.get_template("report.html").render(report=document, script=script, script_hash=script_hash)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
