"""Normalizes a query as people type or paste it, where there is no doubt about what they meant.

This happens in two passes. The result of `normalize_punctuation` has named stored populations, so that pass must not
change. A new rule belongs in the second pass, `rewrite_misread_qualifiers`.
"""

import re
from collections.abc import Callable
from urllib.parse import unquote, unquote_plus

from ghcrawl_dagster.query.keys import KNOWN_KEYS

_LANGUAGES_OF_SEVERAL_WORDS = (
    "jupyter notebook|vim script|vim snippet|emacs lisp|common lisp|visual basic \\.net|visual basic|"
    "objective c\\+\\+|objective c|standard ml|game maker language|classic asp|protocol buffer|rich text format|"
    "open policy agent|api blueprint|common workflow language|wolfram language|inno setup|kaitai struct|rocq prover|"
    "linker script|go template|pov-ray sdl|digital command language|fortran free form|java server pages"
)
# The list above must not change, since the name of a stored population can depend on it. Add languages to this one.
_MORE_LANGUAGES = (
    "visual basic 6\\.0|vim help file|1c enterprise|ags script|"
    "ant build system|apollo guidance computer|component pascal|csound document|csound score|"
    "gcc machine description|gettext catalog|glyph bitmap distribution format|grammatical framework|"
    "groovy server pages|igor pro|inform 7|jetbrains mps|kicad layout|kicad schematic|literate agda|"
    "literate coffeescript|literate haskell|microsoft visual studio solution|mirc script|module management system|"
    "monkey c|motorola 68k assembly|openedge abl|parrot assembly|propeller spin|pure data|"
    "regular expression|unified parallel c|unity3d asset|unix assembly|web ontology language"
)
_LANGUAGE_ALIASES = {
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

# These are the full-width punctuation of East Asian keyboards, and curly single quotes.
_TYPOGRAPHY = str.maketrans({"\uff1a": ":", "\uff0c": ",", "\uff1e": ">", "\uff1c": "<", "\u2018": "'", "\u2019": "'"})
# Pasted text can begin or end with invisible marks, or with the punctuation of a list.
_STRAY_AT_THE_ENDS = "\ufeff\u200b\u200e\u200f ,;"
_SEARCH_URL = re.compile(r"https?://\S+/search\?(?:\S*&)?q=(?P<query>[^&\s]*)\S*")

# The patterns below are built from these pieces.
_TOKEN_START = r"(?<!\S)"
_TOKEN_END = r"(?!\S)"
# A position is outside quotes if an even number of double quotes follows it.
_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
_KEY = rf"-?(?:{'|'.join(KNOWN_KEYS)}|props\.[\w-]+)"
_VALUE = r'(?:"[^"]*"|[^\s"]+)'
_LIST_IN_BRACKETS = r"\[([^\]]*)\]"
_LIST_WITH_COMMAS = r'([^\s",]+(?:, ?[^\s",:]+)*,?)'
_LIST_WITH_COMMAS_AND_QUOTES = r'((?:"[^"]*"|[^\s",]+)(?:, ?(?:"[^"]*"|[^\s",:]+))+)'
# Repeating one of these keys means "either". GitHub has no other way to say that of qualifiers.
_EITHER_KEYS = "language|license|org|user|owner|repo"
_FLAGS_WRITTEN_WITH_IS = "archived|mirror|template"

_Replacement = str | Callable[[re.Match[str]], str]


def language_key(name: str) -> str:
    """Return a key that is the same for a language's name and for its usual aliases."""
    words = name.strip(" \"'").lower().replace("-", " ").split()
    key = " ".join(words)
    return _LANGUAGE_ALIASES.get(key, key)


def normalize_punctuation(text: str) -> str:
    """Rewrite the quotes, lists and separators of a query as GitHub expects them."""
    text = text.translate(_TYPOGRAPHY).strip(_STRAY_AT_THE_ENDS)
    text = _decode_url(text)
    text = _remove_outer_quotes(text)

    rules: list[tuple[str, _Replacement]] = [
        # Single quotes become double ones, as in `language:'Emacs Lisp'`.
        (rf"({_KEY}:)'([^']*)'", r'\1"\2"'),
        # `language:[c, zig]` becomes `language:c language:zig`.
        (rf"{_TOKEN_START}(-?(?:{_EITHER_KEYS}):){_LIST_IN_BRACKETS}", _repeat_key_for_each_value),
        # A language of several words gets quotes, as in `language:Vim Script`.
        (rf"\blanguage:({_LANGUAGES_OF_SEVERAL_WORDS})(?![^\s,+])", r'language:"\1"'),
        # A `,`, `;`, `+` or `&&` before a qualifier becomes a space, unless it is the last `+` of `language:c++`.
        (rf"(?<=\S)(?<!language:c\+)(?: ?[,;] ?|\+| ?&& ?)(?={_KEY}:){_OUTSIDE_QUOTES}", " "),
        # `language:c, zig` becomes `language:c language:zig`.
        (
            rf"{_TOKEN_START}(-?(?:{_EITHER_KEYS}):){_LIST_WITH_COMMAS}{_TOKEN_END}{_OUTSIDE_QUOTES}",
            _repeat_key_for_each_value,
        ),
        # The `or` in `language:c or language:zig` is dropped, since repeating the key already means that.
        (rf"{_TOKEN_START}(({_EITHER_KEYS}):{_VALUE}) (?:or|\|\|?) (?=\2:){_OUTSIDE_QUOTES}", r"\1 "),
        # An `and` between two qualifiers is dropped, since all qualifiers apply anyway.
        (rf"{_TOKEN_START}({_KEY}:{_VALUE}) and (?={_KEY}:){_OUTSIDE_QUOTES}", r"\1 "),
    ]
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _decode_url(text: str) -> str:
    """Return the query from the URL of a search page, or from a piece of one such as `language%3Ac`."""
    if url := _SEARCH_URL.fullmatch(text):
        return unquote_plus(url["query"])
    has_encoded_colon = re.search(rf"\b{_KEY}%3A", text, re.IGNORECASE)
    if not has_encoded_colon:
        return text
    # In a text that has real spaces, a `+` does not stand for one.
    return unquote(text) if " " in text else unquote_plus(text)


def _remove_outer_quotes(text: str) -> str:
    """Remove quotes around a whole query that begins with a qualifier. A form kept them, and no phrase is meant."""
    match = re.fullmatch(rf"""(?P<quote>["'])(?P<inside>{_KEY}:.*)(?P=quote)""", text, re.IGNORECASE)
    if match and match["quote"] not in match["inside"]:
        return match["inside"]
    return text


def rewrite_misread_qualifiers(text: str) -> str:
    """Rewrite qualifiers that GitHub would accept but take for something else. The punctuation must be normal."""
    rules: list[tuple[str, _Replacement]] = [
        # A word processor's dash before a qualifier becomes a minus.
        (r"[\u2010-\u2015\u2212](?=\w+:)", "-"),
        # `is:archived` becomes `archived:true`, and `-is:archived` becomes `archived:false`.
        (rf"is:({_FLAGS_WRITTEN_WITH_IS}){_TOKEN_END}", r"\1:true"),
        (rf"-is:({_FLAGS_WRITTEN_WITH_IS}){_TOKEN_END}", r"\1:false"),
        (rf"-is:fork{_TOKEN_END}", "fork:false"),
        # `user:@name` loses its `@`. `@me` keeps it, so that it can be refused later.
        (r"(-?(?:org|user|owner|repo):)@(?!me(?![\w-]))", r"\1"),
        # `topic:[a, b]` and `topic:a, b` become `topic:a,b`.
        (rf"(-?topic:){_LIST_IN_BRACKETS}", _join_topics),
        (rf"(-?topic:){_LIST_WITH_COMMAS}{_TOKEN_END}", _join_topics),
        # `language:"Vim Script", c` becomes `language:"Vim Script" language:c`.
        (rf"(-?language:){_LIST_WITH_COMMAS_AND_QUOTES}{_TOKEN_END}", _repeat_key_for_each_value),
        # The remaining rules join the words of a language's name, which GitHub would search for as text.
        (rf'(-?language:)"visual basic" 6(?:\.0)?{_TOKEN_END}', r'\1"visual basic 6.0"'),
        (rf"(-?language:[cf]) sharp{_TOKEN_END}", r"\1#"),
        (rf'(-?language:)"visual basic" for applications{_TOKEN_END}', r"\1vba"),
        (rf"(-?language:)({_MORE_LANGUAGES}|{_LANGUAGES_OF_SEVERAL_WORDS}){_TOKEN_END}", r'\1"\2"'),
    ]
    for pattern, replacement in rules:
        text = re.sub(f"{_TOKEN_START}{pattern}{_OUTSIDE_QUOTES}", replacement, text, flags=re.IGNORECASE)
    return text


def _repeat_key_for_each_value(match: re.Match[str]) -> str:
    key_with_colon, listed = match.groups()
    return " ".join(key_with_colon + _quote_if_needed(value) for value in _split_list(listed))


def _join_topics(match: re.Match[str]) -> str:
    key_with_colon, listed = match.groups()
    return key_with_colon + _quote_if_needed(",".join(_split_list(listed)))


def _split_list(listed: str) -> list[str]:
    values = [value.strip(" \"'") for value in listed.split(",")]
    return [value for value in values if value]


def _quote_if_needed(value: str) -> str:
    return f'"{value}"' if " " in value else value
