"""Mends a query as people type or paste it, where there is no doubt what they meant."""

import re
from collections.abc import Collection
from urllib.parse import unquote, unquote_plus

# Repeating one of these means "either". GitHub has no other way to say so of qualifiers.
_EITHER = "language|license|org|user|owner|repo"
_LANGUAGES_OF_SEVERAL_WORDS = (
    "jupyter notebook|vim script|vim snippet|emacs lisp|common lisp|visual basic \\.net|visual basic|"
    "objective c\\+\\+|objective c|standard ml|game maker language|classic asp|protocol buffer|rich text format|"
    "open policy agent|api blueprint|common workflow language|wolfram language|inno setup|kaitai struct|rocq prover|"
    "linker script|go template|pov-ray sdl|digital command language|fortran free form|java server pages"
)
_ALIASES = {
    "cpp": "c++",
    "cplusplus": "c++",
    "csharp": "c#",
    "cs": "c#",
    "fsharp": "f#",
    "golang": "go",
    "js": "javascript",
    "node": "javascript",
    "ts": "typescript",
    "py": "python",
    "python3": "python",
    "rb": "ruby",
    "rs": "rust",
    "sh": "shell",
    "bash": "shell",
    "objc": "objective c",
    "jupyter": "jupyter notebook",
    "ipynb": "jupyter notebook",
    "elisp": "emacs lisp",
    "vim": "vim script",
    "viml": "vim script",
    "vimscript": "vim script",
}
_TYPOGRAPHY = str.maketrans({"\uff1a": ":", "\uff0c": ",", "\uff1e": ">", "\uff1c": "<", "\u2018": "'", "\u2019": "'"})


def language_key(name: str) -> str:
    """The same for a language's name and its usual aliases."""
    key = " ".join(name.strip(" \"'").lower().replace("-", " ").split())
    return _ALIASES.get(key, key)


def mended(text: str, keys: Collection[str]) -> str:
    """`keys` are the qualifiers that exist."""
    key = rf"-?(?:{'|'.join(keys)}|props\.[\w-]+):"
    text = text.translate(_TYPOGRAPHY).strip("\ufeff\u200b\u200e\u200f ,;")
    if address := re.fullmatch(r"https?://\S+/search\?(?:\S*&)?q=([^&\s]*)\S*", text):
        text = unquote_plus(address[1])
    elif re.search(rf"(?i)\b{key.removesuffix(':')}%3A", text):
        text = unquote_plus(text) if " " not in text else unquote(text)
    if quoted := re.fullmatch(rf"""(?i)(["'])({key}.*)\1""", text):  # kept by a form, and not meant as a phrase
        text = quoted[2] if quoted[1] not in quoted[2] else text

    text = re.sub(rf"(?i)({key})'([^']*)'", r'\1"\2"', text)
    text = re.sub(rf"(?i)(?<!\S)(-?(?:{_EITHER}):)\[([^\]]*)\]", lambda m: _each(m[1], m[2]), text)
    text = re.sub(rf"(?i)\blanguage:({_LANGUAGES_OF_SEVERAL_WORDS})(?![^\s,+])", r'language:"\1"', text)
    # Only outside quotation marks.
    outside = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
    text = re.sub(rf"(?i)(?<=\S)(?<!language:c\+)(?: ?[,;] ?|\+| ?&& ?)(?={key}){outside}", " ", text)
    text = re.sub(
        rf"(?i)(?<!\S)(-?(?:{_EITHER}):)([^\s\",]+(?:, ?[^\s\",:]+)*,?)(?!\S){outside}",
        lambda m: _each(m[1], m[2]),
        text,
    )
    value = r'(?:"[^"]*"|[^\s"]+)'
    text = re.sub(rf"(?i)(?<!\S)(({_EITHER}):{value}) (?:or|\|\|?) (?=\2:){outside}", r"\1 ", text)
    text = re.sub(rf"(?i)(?<!\S)({key}{value}) and (?={key}){outside}", r"\1 ", text)
    if joined := re.search(rf"(?i)(?<!\S){key}{value} (or|not) {key}{outside}", text):
        raise ValueError(f"{joined[1].upper()} joins only words; qualifiers all apply, and -topic:x negates one")
    return text


def _each(key: str, values: str) -> str:
    listed = [value.strip(" \"'") for value in values.split(",")]
    return " ".join(f'{key}"{value}"' if " " in value else f"{key}{value}" for value in listed if value)
