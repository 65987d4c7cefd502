"""Fonts that pip installs, so that a report looks the same on a machine that has none of its own."""

from importlib.resources import files
from pathlib import Path

import matplotlib

# DejaVu Sans comes with matplotlib, and holds Greek, Cyrillic, Arabic, Hebrew and the verdict marks.
DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
CJK = Path(str(files("noto_cjk_sans_otc"))) / "NotoSansCJK-Regular.ttc"


def font_folders() -> list[Path]:
    return [DEJAVU, CJK.parent]


def fallback_files() -> list[Path]:
    return [CJK]
