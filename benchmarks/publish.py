"""Runs benchmarks, and puts what each prints between its marks in docs/performance.md."""

import os
import pathlib
import platform
import re
import subprocess
import sys
import time

ROOT = pathlib.Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"

# The README's rows: the method, and how its row of `breadth` starts.
HEADLINES = [
    ("Exact decision tree", "Tree of depth 12"),
    ("Random forest", "Forest, 3 classes"),
    ("Gradient boosting", "Boosting, 3 classes"),
    ("SVM, sparse text", "SVM, sparse text, squared-hinge"),
    ("SVM, few rows of many columns", "SVM, 120 dense rows"),
    ("SGD, dense images", "SGD, Fashion-MNIST"),
    ("DBSCAN", "DBSCAN, 3 columns"),
    ("Density clustering", "Density clustering, 3 columns"),
    ("Network, training", "Network 784-960-960-10"),
    ("Network, predicting", "Predict, network 10-64-64-8 |"),
    ("Network, Jacobians", "Its Jacobians"),
    ("SOM, batch", "SOM, batch"),
    ("SOM, online", "SOM, online"),
    ("Reading quoted CSV", "Read CSV, quoted"),
]


def replace(path: pathlib.Path, name: str, text: str) -> None:
    opening, closing = f"<!-- {name} -->\n", "<!-- end -->"
    before, rest = path.read_text().split(opening)
    path.write_text(f"{before}{opening}{text.strip()}\n{closing}{rest.split(closing, 1)[1]}")


def hardware() -> str:
    info = pathlib.Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else platform.machine()
    compiler = (ROOT / "build" / "benchmarks" / "compiler.txt").read_text()
    cores = len(os.sched_getaffinity(0))
    return f"*{name[1] if name else 'A processor'}, {cores} cores, {vectors}; {compiler}.*"


def headlines() -> str:
    lines = PAGE.read_text().splitlines()
    rows = [
        "| On one core | Fastest peer | Times as fast, small input | Large |",
        "|---|---|---|---|",
    ]
    for method, start in HEADLINES:
        line = next(line for line in lines if line.startswith(f"| {start}"))
        peer, small, large = (cell.strip() for cell in line.split("|")[3:6])
        rows.append(
            f"| {method} | {peer.removesuffix(' †')} | {float(small):.2g} | {float(large):.2g} |"
        )
    return "\n".join(rows)


def main() -> None:
    known = [
        n for n in re.findall(r"^<!-- (\w+) -->$", PAGE.read_text(), re.MULTILINE) if n != "end"
    ]
    failed = []
    for name in sys.argv[1:] or known:
        print(f"== {name}, from {time.strftime('%H:%M')}", flush=True)
        script = ROOT / "benchmarks" / f"bench_{name}.py"
        done = subprocess.run(
            [sys.executable, "-B", script], stdout=subprocess.PIPE, text=True, check=False
        )
        print(done.stdout, flush=True)
        if done.returncode != 0:
            failed.append(name)
            continue
        replace(PAGE, name, f"{done.stdout.strip()}\n\n{hardware()}")
        replace(ROOT / "README.md", "headlines", headlines())
    if failed:
        sys.exit(f"These failed, and keep their old tables: {', '.join(failed)}")


if __name__ == "__main__":
    main()
