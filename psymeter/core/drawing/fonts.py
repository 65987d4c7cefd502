"""Fonts that pip installs, so that a report looks the same on a machine that has none of its own."""

from importlib.resources import files
from pathlib import Path

import matplotlib

# DejaVu Sans holds Greek, Cyrillic, Arabic, Hebrew and the verdict marks.
DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
CJK = Path(str(files("noto_cjk_sans_otc"))) / "NotoSansCJK-Regular.ttc"
# Noto for the scripts of South and Southeast Asia and Ethiopia, and for emoji.
NOTO = Path(str(files("manimgx_fonts")))


def font_folders() -> list[Path]:
    return [DEJAVU, CJK.parent, NOTO]


def fallback_files() -> list[Path]:
    return [CJK, *sorted(path for path in NOTO.glob("*.ttf") if "Italic" not in path.name)]
