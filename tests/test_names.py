"""One name means one thing."""

import re
from collections import Counter
from pathlib import Path

import psymeter


def test_no_two_public_classes_share_a_name():
    sources = [path.read_text(encoding="utf-8") for path in Path(psymeter.__file__).parent.rglob("*.py")]
    names = Counter(name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.M))
    assert names["Score"] == 1
    assert [name for name, times in names.items() if times > 1] == []
