"""A report's tables as LaTeX, in APA style: a number, an italic title, three rules and a note."""

from collections.abc import Sequence

from psymeter.reports.layout import Node, Place, cell_text
from psymeter.reports.widths import column_widths, is_crowded

PACKAGES = ("amssymb", "array", "booktabs", "longtable")

_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # After a line break, LaTeX would read these as its options.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "/": r"/\allowbreak{}",
        "\n": " ",
        # Our own symbols, in commands that pdfLaTeX knows.
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "ρ": r"$\rho$",
        "α": r"$\alpha$",
        "ω": r"$\omega$",
        "κ": r"$\kappa$",
        "●": r"$\bullet$",
        "▲": r"$\blacktriangle$",
        "✕": r"$\times$",
    }
)


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def table_to_latex(table: Node) -> str:
    """A table to `\\input`. It may run over pages."""
    widths, _ = column_widths(table)
    size = r"\scriptsize" if is_crowded(table) else r"\footnotesize"
    columns = "".join(
        _column(width / sum(widths), right=column["numeric"] and index > 0, indented=column["after_numbers"])
        for index, (width, column) in enumerate(zip(widths, table["columns"], strict=True))
    )
    rows = [
        _row(["" if row["repeats"] and not index else cell_text(cell) for index, cell in enumerate(row["cells"])])
        for row in table["rows"]
    ]
    number = f"\\textbf{{Table~\\thetable}}\\label{{{table['name']}}}"
    title = f"{number}\\par\\smallskip\\textit{{{escape(table['caption'].rstrip('.'))}}}\\smallskip"
    head = [r"\toprule", _row([column["title"] for column in table["columns"]]), r"\midrule"]
    lines = [
        f"% Needs \\usepackage{{{','.join(PACKAGES)}}}",
        "{" + size + r"\setlength{\tabcolsep}{3pt}\setlength{\LTpost}{4pt}",
        f"\\begin{{longtable}}{{{columns}}}",
        f"\\multicolumn{{{len(widths)}}}{{@{{}}p{{0.99\\linewidth}}@{{}}}}{{\\normalsize{title}}} \\\\",
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        r"\bottomrule\endfoot",
        *rows,
        r"\end{longtable}",
        f"\\noindent\\textit{{Note.}} {escape(table['note'])}\\par}}" if table["note"] else "}",
    ]
    return "\n".join(lines) + "\n"


def latex_document(tables: Sequence[Node]) -> str:
    """A document that inputs every table from its own file."""
    lines = [
        "% Names in other scripts than Latin need XeLaTeX or LuaLaTeX, with a font that holds them.",
        r"\documentclass{article}",
        r"\usepackage[margin=1in]{geometry}",
        f"\\usepackage{{{','.join(PACKAGES)}}}",
        r"\begin{document}",
        *(f"\\input{{{table['name']}}}" for table in tables if table["place"] == Place.MAIN),
        r"\setcounter{table}{0}\renewcommand{\thetable}{S\arabic{table}}",
        *(f"\\input{{{table['name']}}}" for table in tables if table["place"] == Place.SUPPLEMENT),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _column(share: float, *, right: bool, indented: bool) -> str:
    """Its width is rounded down, so that the columns never exceed the line."""
    side = r"\raggedleft" if right else r"\raggedright\leftskip=6pt" if indented else r"\raggedright"
    return f">{{{side}\\arraybackslash}}p{{\\dimexpr {share - 0.0005:.3f}\\linewidth-2\\tabcolsep\\relax}}"


def _row(texts: Sequence[str]) -> str:
    return " & ".join(map(escape, texts)) + r" \\"
