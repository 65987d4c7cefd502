"""Print a constraints file that holds each direct dependency at its lower bound. `make test-lowest` uses it."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
for requirement in (*project["dependencies"], *extras):
    if bound := re.match(r"([\w.-]+)[>=]=([\w.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
