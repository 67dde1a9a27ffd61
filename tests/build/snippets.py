"""Writes the C++ blocks of some pages into one file: snippets.py OUTPUT PAGE..."""

import pathlib
import re
import sys

output, *pages = map(pathlib.Path, sys.argv[1:])
includes, parts = {'#include "snippet_names.hpp"'}, []
for page in pages:
    text = page.read_text()
    # A block right after a mark is an excerpt of an example, and is compiled as part of that.
    for block in re.finditer(r"(?<!-->\n)^```cpp\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        line = text.count("\n", 0, block.start(1)) + 1
        includes.update(re.findall(r"^#include <.*?>", block[1], re.MULTILINE))
        code = re.sub(r"^#include.*", "", block[1], flags=re.MULTILINE)
        # A struct at the start stays outside the function, where it may have static members.
        types, body = re.fullmatch(r"(struct .*?\n};|)(.*)", code, re.DOTALL).groups()
        parts.append(
            f'namespace {page.stem.replace("-", "_")} {{\n#line {line} "{page}"\n'
            f"{types} void block_{line}() {{ {body} }} }}"
        )
output.write_text("\n".join([*sorted(includes), *parts, ""]))
