"""Writes the manual's tables of options, and Python's, from their LODEMILL_FIELD declarations.

A table stands between `<!-- fields STRUCT -->` and `<!-- end -->`. The tutorials' excerpts are
copied too. With --check, nothing is written, and a file that is out of date is an error.
"""

import keyword
import pathlib
import re
import sys

from excerpts import with_excerpts

ROOT = pathlib.Path(__file__).resolve().parents[1]
SOURCE = "".join(path.read_text() for path in sorted((ROOT / "include").rglob("*.hpp")))
CODE = re.sub(r"//.*", "", SOURCE)
FIELD = re.compile(
    r'LODEMILL_FIELD\((?P<type>[^"]*),\s*(?P<name>\w+),\s*(?P<help>(?:"(?:[^"\\]|\\.)*"\s*)+)'
    r"[^)]*\)\s*=\s*(?P<value>[^;]*);"
)


PYTHON_STRUCTS = ("Tree", "Forest", "Boosting", "Bp", "Svm", "Sgd", "Cluster", "Dbscan", "Som")
# Options of other types are only in C++. The classifiers have the weights of the classes.
PYTHON_TYPES = {
    "Index": "int",
    "int": "int",
    "std::uint64_t": "int",
    "double": "float",
    "bool": "bool",
    "std::filesystem::path": "Path",
    "std::vector<Index>": "Sequence[int]",
    "std::vector<double>": "float | Sequence[float]",
    "std::vector<Bounds>": "Sequence[tuple[float, float]]",
    "Shape": "tuple[int, int]",
    "MapSize": "tuple[int, int]",
    "Network": "Model | Path",
    "Ensemble": "Model | Path",
    "Criterion": 'Literal["gini", "entropy", "chi_square"]',
    "Scales": "str | Sequence[str]",
}
FOR_FILES = ("index", "cache_mb", "packet_size")


def enumerators(kind: str) -> list[str]:
    name = re.findall(r"\w+", kind)[-1]
    found = re.search(rf"enum class {name} {{(.*?)}};", CODE, re.DOTALL)
    return re.findall(r"\w+", found[1]) if found else []


def choices(kind: str) -> str:
    """The values of an enumeration, as the end of a sentence."""
    name, values = re.findall(r"\w+", kind)[-1], enumerators(kind)
    article = "An" if name[0] in "AEIOU" else "A"
    return f". {article} `{name}`: " + ", ".join(f"`{value}`" for value in values) if values else ""


def fields(struct: str) -> list[re.Match[str]]:
    (body,) = re.findall(rf"(?ms)^struct {struct}\b[^;]*?{{(.*?)^}};", SOURCE)
    return list(FIELD.finditer(body))


def sentence_of(field: re.Match[str]) -> str:
    return re.sub(r'"\s+"', "", field["help"].strip())[1:-1].replace('\\"', '"')


def python_value(value: str, spellings: list[str]) -> str:
    if "::" in value:
        return spellings[enumerators(value.split("::")[0]).index(value.split("::")[1])]
    known = {"{}": "None", "true": "True", "false": "False", "Gini{}": '"gini"'}
    known["default_seed"] = re.findall(r"default_seed = (\d+)", SOURCE)[0]
    return known.get(value) or value.translate(str.maketrans("{}", "()"))


def python_class(struct: str) -> str:
    helps, members = [], []
    for field in fields(struct):
        kind = re.sub(r"std::optional<(.*)>", r"\1", field["type"].strip())
        spelt = re.search(rf"names_of\({kind}\) {{\s*return std::array{{(.*?)}}", CODE, re.DOTALL)
        values = " ".join(spelt[1].split()) if spelt and enumerators(kind) else ""
        annotation = PYTHON_TYPES.get(kind) or (values and f"Literal[{values}]")
        if annotation and field["name"] not in FOR_FILES:
            name = field["name"] + "_" * keyword.iskeyword(field["name"])
            value = python_value(field["value"], values.split(", "))
            helps.append(f"{name}: {sentence_of(field)}.")
            members.append(f"{name}: {annotation}{' | None' * (value == 'None')} = {value}")
    if struct in ("TreeOptions", "ClusterOptions", "DbscanOptions"):
        helps.append("table: Whether each rank holds the whole table of the job, or its part.")
        members.append('table: Literal["replicated", "distributed"] | None = None')
    body = "".join(f"    {line}".rstrip() + "\n" for line in ['"""', *helps, '"""', "", *members])
    return (
        f"\n\n@dataclasses.dataclass(kw_only=True, eq=False, repr=False)\nclass {struct}:\n{body}"
    )


def python_module() -> str:
    return (
        '"""The options of each method. docs/option_tables.py writes this file."""\n\n# fmt: off\n'
        "import dataclasses\nfrom collections.abc import Sequence\nfrom typing import Literal\n\n"
        "from ._model import Model, Path\n"
    ) + "".join(python_class(f"{name}Options") for name in PYTHON_STRUCTS)


def table(struct: str) -> str:
    rows = [["Option", "Default", "Meaning"], ["---"] * 3]
    for field in fields(struct):
        meaning, _, rule = sentence_of(field).partition("; by default ")
        default = rule or ("none" if field["value"] == "{}" else f"`{field['value']}`")
        rows.append([f"`{field['name']}`", default, meaning + choices(field["type"])])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def update(path: pathlib.Path, text: str) -> None:
    if path.exists() and path.read_text() == text:
        return
    if "--check" in sys.argv:
        sys.exit(f"{path.name} is out of date: run python3 docs/option_tables.py")
    path.write_text(text)


def main() -> None:
    marked = re.compile(r"(?s)(<!-- fields (\w+) -->\n).*?(?=<!-- end -->)")
    for page in sorted((ROOT / "docs").glob("*.md")):
        text = marked.sub(lambda found: found[1] + table(found[2]), page.read_text())
        update(page, with_excerpts(text))
    update(ROOT / "bindings/python/lodemill/_options.py", python_module())


if __name__ == "__main__":
    main()
