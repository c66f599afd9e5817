"""Runs as a report. Imports no torch.

`table.py` and `document.py` say what is shown, with the help of `text/` and `figures/`.
`html.py`, `markdown.py`, `latex.py`, `csv.py` and `terminal.py` each show it in one format.
"""
