"""One report model, its figures, and the HTML and PDF renderers."""
