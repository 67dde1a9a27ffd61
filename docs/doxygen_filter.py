"""Prints a header as Doxygen should read it: doxygen_filter.py HEADER

A LODEMILL_FIELD becomes a member that its help sentence documents, and the comments of the C
header become documentation comments.
"""

import pathlib
import re
import sys

FIELD = re.compile(
    r'(?m)^ +LODEMILL_FIELD\((?P<type>[^"]*),\s*(?P<name>\w+),'
    r'\s*(?P<help>(?:"(?:[^"\\]|\\.)*"\s*)+)[^)]*\)(?P<value>[^;]*);'
)


def member(field: re.Match[str]) -> str:
    sentence = re.sub(r'"\s+"', "", field["help"].strip())[1:-1].replace('\\"', '"')
    declaration = " ".join(f"{field['type']} {field['name']}{field['value']};".split())
    return f"/** {sentence}. */ {declaration}" + "\n" * field[0].count("\n")


def documented_c(text: str) -> str:
    text = re.sub(r"/\* (----|NOLINT).*", "", text)
    text = re.sub(r"\A/\* ", "/** @file\n", text)
    return re.sub(r"(?<=\S)( +)/\* ", r"\1/**< ", text).replace("/* ", "/** ")


def main() -> None:
    header = pathlib.Path(sys.argv[1])
    text = header.read_text()
    print(documented_c(text) if header.name == "lodemill.h" else FIELD.sub(member, text), end="")


if __name__ == "__main__":
    main()
