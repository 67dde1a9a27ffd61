"""The speed-up of the network's three layouts: measured up to the cores, and predicted beyond."""

import subprocess
from functools import partial

from matplotlib import pyplot

from harness import BUILD, CORES, Result, generate, lodemill, print_table, take_turns

ROWS, BATCH, WIDTHS = 40_960, 1024, [256, 1024, 1024, 11]
RANKS = [2**power for power in range(11)]
LAYOUTS = ["Data", "Node", "Hybrid"]
Shape = tuple[int, int]


def predict() -> dict[Shape, float]:
    call = [BUILD / "bin" / "bench-plans", ROWS, BATCH, *WIDTHS]
    lines = subprocess.check_output(list(map(str, call)), text=True).splitlines()
    return {(int(n), int(m)): float(seconds) for n, m, seconds in map(str.split, lines)}


def shapes_of(layout: str, predicted: dict[Shape, float]) -> list[Shape]:
    if layout == "Hybrid":
        return [
            min((s for s in predicted if s[0] * s[1] == ranks), key=predicted.__getitem__)
            for ranks in RANKS
        ]
    return [(ranks, 1) if layout == "Data" else (1, ranks) for ranks in RANKS]


def measure(shapes: set[Shape]) -> dict[Shape, float]:
    path = generate("layouts.csv", "blobs", "--rows", ROWS, "--dimensions", WIDTHS[0])
    options = f"--hidden {','.join(map(str, WIDTHS[1:-1]))} --activation tanh --batch {BATCH} --epochs 1 --threads 1"

    def epoch(n: int, m: int) -> Result:
        return Result(
            lodemill("bp", path, *options.split(), "--shape", f"{n}x{m}", ranks=n * m)[
                "epoch_seconds"
            ]
        )

    results = take_turns({shape: partial(epoch, *shape) for shape in sorted(shapes)}, 3)
    return {shape: result.seconds for shape, result in results.items()}


def draw(
    lines: dict[str, list[Shape]], predicted: dict[Shape, float], measured: dict[Shape, float]
) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lodemill"})
    picture, axes = pyplot.subplots(figsize=(6.4, 4), layout="constrained")
    for (layout, shapes), marker in zip(lines.items(), "s^o", strict=True):
        (line,) = axes.plot(
            RANKS,
            [predicted[1, 1] / predicted[s] for s in shapes],
            ":",
            label=f"{layout}, predicted",
        )
        gains = [measured[1, 1] / measured[s] for s in shapes if s in measured]
        axes.plot(
            RANKS[: len(gains)],
            gains,
            marker + "-",
            color=line.get_color(),
            fillstyle="none",
            label=f"{layout}, measured",
        )
    axes.set(xscale="log", yscale="log", xlabel="Ranks", ylabel="Speed-up over one rank")
    axes.set_xticks(RANKS, map(str, RANKS))
    axes.set_yticks(RANKS[:8], map(str, RANKS[:8]))
    axes.minorticks_off()
    axes.legend()
    picture.savefig(BUILD.parent / "docs" / "pictures" / "layouts.svg", metadata={"Date": None})


def main() -> None:
    predicted = predict()
    lines = {layout: shapes_of(layout, predicted) for layout in LAYOUTS}
    measured = measure({s for shapes in lines.values() for s in shapes if s[0] * s[1] <= CORES})
    draw(lines, predicted, measured)

    def cell(shape: Shape) -> str:
        gain = f"{measured[1, 1] / measured[shape]:.2f} " if shape in measured else ""
        return f"{gain}({predicted[1, 1] / predicted[shape]:.1f})"

    print("![Speed-up of the three layouts](pictures/layouts.svg)\n")
    print_table(
        ["Ranks", "`Data`: measured (predicted)", "`Node`", "`Hybrid`", "Its shape"],
        (
            [ranks, *map(cell, shapes), "{}x{}".format(*shapes[-1])]
            for ranks, *shapes in zip(RANKS, *lines.values(), strict=True)
            if 1 < ranks <= CORES or ranks in (16, 128, 1024)
        ),
    )


if __name__ == "__main__":
    main()
