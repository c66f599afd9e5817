"""Any text as LaTeX, in ASCII, so that any engine and font can set it."""

import re
import unicodedata

from pylatexenc.latexencode import unicode_to_latex

ESCAPES = {
    **{sign: f"{{{sign}}}" for sign in "[]*-"},  # They would be options of \\, or join as dashes.
    **{"–": "{--}", "|": r"\textbar{}", "`": r"\`{}", '"': r"\texttt{\char34}"},
}
"""Characters that pylatexenc leaves alone though LaTeX prints them wrongly, and the en dash."""
PRINTABLE = re.compile(
    "[ -~ßæÆøØłŁα-ωΓΔΘΛΞΠΣΦΨΩ‘’“”–—…−×±→∞≤≥·]"
    "|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]"
)
"""The characters, in decomposed form, that LaTeX's default fonts have."""


def escape(text: str) -> str:
    letters = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text).replace(" '", " ‘"))
    # A dash within a word or a range needs no braces, and the file is easier to edit without them.
    return re.sub(r"(?<=\w)\{(--?)\}(?=\w)", r"\1", "".join(map(_letter, letters)))


def _letter(letter: str) -> str:
    if letter in ESCAPES:
        return ESCAPES[letter]
    code_point = f"{{[}}U+{ord(letter):04X}{{]}}"
    if not PRINTABLE.fullmatch(unicodedata.normalize("NFD", letter)):
        return code_point
    encoded: str = unicode_to_latex(letter, unknown_char_warning=False)
    return encoded if encoded.isascii() else code_point
