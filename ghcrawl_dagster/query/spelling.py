"""Mends a query as people type or paste it, where there is no doubt what they meant."""

import re
from collections.abc import Callable, Collection
from urllib.parse import unquote, unquote_plus

# Repeating one of these means "either". GitHub has no other way to say so of qualifiers.
_EITHER = "language|license|org|user|owner|repo"
_LANGUAGES_OF_SEVERAL_WORDS = (
    "jupyter notebook|vim script|vim snippet|emacs lisp|common lisp|visual basic \\.net|visual basic|"
    "objective c\\+\\+|objective c|standard ml|game maker language|classic asp|protocol buffer|rich text format|"
    "open policy agent|api blueprint|common workflow language|wolfram language|inno setup|kaitai struct|rocq prover|"
    "linker script|go template|pov-ray sdl|digital command language|fortran free form|java server pages"
)
# The name of a stored population can depend on the list above, so further languages go here.
_MORE_LANGUAGES = (
    "visual basic 6\\.0|vim help file|1c enterprise|ags script|"
    "ant build system|apollo guidance computer|component pascal|csound document|csound score|"
    "gcc machine description|gettext catalog|glyph bitmap distribution format|grammatical framework|"
    "groovy server pages|igor pro|inform 7|jetbrains mps|kicad layout|kicad schematic|literate agda|"
    "literate coffeescript|literate haskell|microsoft visual studio solution|mirc script|module management system|"
    "monkey c|motorola 68k assembly|openedge abl|parrot assembly|propeller spin|pure data|"
    "regular expression|unified parallel c|unity3d asset|unix assembly|web ontology language"
)
_FLAGS_WRITTEN_WITH_IS = "archived|mirror|template"
_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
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
    """Repairs the punctuation. `keys` are the qualifiers that exist.

    Stored populations are named by this result, so a new repair belongs in `with_plain_qualifiers`.
    """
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
    outside = _OUTSIDE_QUOTES
    text = re.sub(rf"(?i)(?<=\S)(?<!language:c\+)(?: ?[,;] ?|\+| ?&& ?)(?={key}){outside}", " ", text)
    text = re.sub(
        rf"(?i)(?<!\S)(-?(?:{_EITHER}):)([^\s\",]+(?:, ?[^\s\",:]+)*,?)(?!\S){outside}",
        lambda m: _each(m[1], m[2]),
        text,
    )
    value = r'(?:"[^"]*"|[^\s"]+)'
    text = re.sub(rf"(?i)(?<!\S)(({_EITHER}):{value}) (?:or|\|\|?) (?=\2:){outside}", r"\1 ", text)
    return re.sub(rf"(?i)(?<!\S)({key}{value}) and (?={key}){outside}", r"\1 ", text)


def with_plain_qualifiers(text: str) -> str:
    """Rewrites the qualifiers of a mended text that GitHub would accept and take for something else."""
    repairs: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (r"[\u2010-\u2015\u2212](?=\w+:)", "-"),  # a word processor's dash for a minus
        (rf"is:({_FLAGS_WRITTEN_WITH_IS})(?!\S)", r"\1:true"),
        (rf"-is:({_FLAGS_WRITTEN_WITH_IS})(?!\S)", r"\1:false"),
        (r"-is:fork(?!\S)", "fork:false"),
        (r"(-?(?:org|user|owner|repo):)@(?!me(?![\w-]))", r"\1"),
        (r"(-?topic:)\[([^\]]*)\]", _one_of_topics),
        (r'(-?topic:)([^\s",]+(?:, ?[^\s",:]+)*,?)(?!\S)', _one_of_topics),
        (r'(-?language:)((?:"[^"]*"|[^\s",]+)(?:, ?(?:"[^"]*"|[^\s",:]+))+)(?!\S)', lambda m: _each(m[1], m[2])),
        (r'(-?language:)"visual basic" 6(?:\.0)?(?!\S)', r'\1"visual basic 6.0"'),
        (r"(-?language:[cf]) sharp(?!\S)", r"\1#"),
        (r'(-?language:)"visual basic" for applications(?!\S)', r"\1vba"),
        (rf"(-?language:)({_MORE_LANGUAGES}|{_LANGUAGES_OF_SEVERAL_WORDS})(?!\S)", r'\1"\2"'),
    ]
    for pattern, replacement in repairs:
        text = re.sub(rf"(?i)(?<!\S){pattern}{_OUTSIDE_QUOTES}", replacement, text)
    return text


def _one_of_topics(match: re.Match[str]) -> str:
    topics = [topic.strip(" \"'") for topic in match[2].split(",")]
    listed = ",".join(filter(None, topics))
    return f'{match[1]}"{listed}"' if " " in listed else f"{match[1]}{listed}"


def _each(key: str, values: str) -> str:
    listed = [value.strip(" \"'") for value in values.split(",")]
    return " ".join(f'{key}"{value}"' if " " in value else f"{key}{value}" for value in listed if value)
