"""A report as one HTML file that needs no network and runs no script."""

import base64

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
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("report.html").render(report=document)
