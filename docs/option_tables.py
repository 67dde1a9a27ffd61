"""Writes the manual's tables of options from their LODEMILL_FIELD declarations.

A table stands between `<!-- fields STRUCT -->` and `<!-- end -->`. With --check, nothing is
written, and a table that is out of date is an error.
"""

import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
SOURCE = "".join(path.read_text() for path in sorted((ROOT / "include").rglob("*.hpp")))
FIELD = re.compile(
    r'LODEMILL_FIELD\((?P<type>[^"]*),\s*(?P<name>\w+),\s*(?P<help>(?:"(?:[^"\\]|\\.)*"\s*)+)'
    r"[^)]*\)\s*=\s*(?P<value>[^;]*);"
)


def choices(kind: str) -> str:
    """The values of an enumeration, as the end of a sentence."""
    name = re.findall(r"\w+", kind)[-1]
    found = re.search(rf"enum class {name} {{(.*?)}};", re.sub(r"//.*", "", SOURCE), re.DOTALL)
    values = re.findall(r"\w+", found[1]) if found else []
    return f". A `{name}`: " + ", ".join(f"`{value}`" for value in values) if values else ""


def table(struct: str) -> str:
    (body,) = re.findall(rf"(?ms)^struct {struct}\b[^;]*?{{(.*?)^}};", SOURCE)
    rows = [["Option", "Default", "Meaning"], ["---"] * 3]
    for field in FIELD.finditer(body):
        sentence = re.sub(r'"\s+"', "", field["help"].strip())[1:-1].replace('\\"', '"')
        meaning, _, rule = sentence.partition("; by default ")
        default = rule or ("none" if field["value"] == "{}" else f"`{field['value']}`")
        rows.append([f"`{field['name']}`", default, meaning + choices(field["type"])])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    for page in sorted((ROOT / "docs").glob("*.md")):
        old = page.read_text()
        new = re.sub(
            r"(?s)(<!-- fields (\w+) -->\n).*?(?=<!-- end -->)",
            lambda found: found[1] + table(found[2]),
            old,
        )
        if new != old and "--check" in sys.argv:
            sys.exit(f"A table in {page.name} is out of date: run python3 docs/option_tables.py")
        if new != old:
            page.write_text(new)


if __name__ == "__main__":
    main()
