"""Runs benchmarks, and puts what each prints between its marks in docs/performance.md."""

import os
import pathlib
import platform
import re
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"

# The README's rows: the job, the peer, and the name of the ratio on the page.
HEADLINES = [
    ("Exact decision tree, 1M x 9, one core", "scikit-learn", "scikit-learn / lodemill, 1 core"),
    ("", "LightGBM's approximate tree", "LightGBM / lodemill, 1 core"),
    (
        "Averaged SVM, a 520 MB file, two cores",
        "liblinear, which is exact and has one thread",
        "liblinear / lodemill, training",
    ),
    ("An epoch of SGD, one core", "scikit-learn", "scikit-learn / lodemill, an epoch"),
    ("Clustering, 100k x 10, two cores", "hdbscan", "hdbscan / lodemill"),
    ("Network, 784-256-10, two cores", "PyTorch", "PyTorch / lodemill, 2 cores"),
    ("Map, Fashion-MNIST, two cores", "somoclu", "somoclu / lodemill, Fashion-MNIST"),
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
    page = PAGE.read_text()
    rows = ["| Method | Against | Times as fast |", "|---|---|---|"]
    for job, peer, ratio in HEADLINES:
        if found := re.search(rf"^\| {re.escape(ratio)} \| ([\d.]+)", page, re.MULTILINE):
            value = float(found[1])
            rows.append(f"| {job} | {peer} | {value:.{0 if value >= 10 else 1}f} |")
    return "\n".join(rows)


def main() -> None:
    known = [
        n for n in re.findall(r"^<!-- (\w+) -->$", PAGE.read_text(), re.MULTILINE) if n != "end"
    ]
    failed = []
    for name in sys.argv[1:] or known:
        print(f"== {name}", flush=True)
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
