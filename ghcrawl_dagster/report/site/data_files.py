"""Writes the data that the pages load. `loadData` in site.js reads it.

A page that is opened from disk may load scripts, but no other files. So each file is a script with one call, whose
argument is JSON, compressed with gzip and encoded in Base64.
"""

import base64
import gzip
from pathlib import Path

import orjson

_COMPRESSION_LEVEL = 2  # The default takes several times as long, for files that are only a little smaller.


class DataFiles:
    def __init__(self, site: Path, build: str) -> None:
        """`build` names this version of the site, so that a page never mixes its data with that of another day."""
        self._folder = site / "data"
        self._folder.mkdir()
        self._build = build

    def write(self, name: str, value: object) -> None:
        text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
        compressed = gzip.compress(text, _COMPRESSION_LEVEL, mtime=0)
        encoded = base64.b64encode(compressed).decode()
        (self._folder / f"{name}.js").write_text(f'receiveData("{name}","{self._build}","{encoded}");\n')
