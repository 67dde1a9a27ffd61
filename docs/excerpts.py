"""Copies lines of the examples into the manual, so that the tutorials show code that is tested.

An excerpt stands between `<!-- code FILE from "FIRST" to "LAST" -->` and `<!-- end -->`. It runs
from the only line of examples/FILE that contains FIRST to the next one that contains LAST, and on
until its braces are closed.
"""

import pathlib
import re
import sys
import textwrap

EXAMPLES = pathlib.Path(__file__).resolve().parents[1] / "examples"
MARKED = re.compile(r'(?s)(<!-- code (\S+) from "([^"]*)" to "([^"]*)" -->\n).*?(?=<!-- end -->)')


def excerpt(name: str, first: str, last: str) -> str:
    lines = (EXAMPLES / name).read_text().splitlines(keepends=True)
    starts = [number for number, line in enumerate(lines) if first in line]
    code = ""
    for line in lines[starts[0] :] if len(starts) == 1 else []:
        code += line
        if last in code and code.count("{") == code.count("}"):
            return f"```cpp\n{textwrap.dedent(code)}```\n"
    sys.exit(f'examples/{name} must have "{first}" once, and then "{last}": mend the excerpt')


def with_excerpts(page: str) -> str:
    return MARKED.sub(lambda found: found[1] + excerpt(found[2], found[3], found[4]), page)
