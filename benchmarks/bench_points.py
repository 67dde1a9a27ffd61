"""The clustering from 100,000 to 10,000,000 points."""

from harness import figure, generate, lodemill, print_table

PHASES = {
    "Fit, s": "fit_seconds",
    "Neighbours": "search_seconds",
    "Sums over the points": "hat_seconds",
    "Solving": "solve_seconds",
}


def main() -> None:
    rows = []
    for points in (100_000, 1_000_000, 10_000_000):
        path = generate("points.csv", "blobs", "--rows", points)
        summary = lodemill("cluster", path, "--label", "label")
        path.unlink()
        seconds = [figure(summary[key]) for key in PHASES.values()]
        rows.append(
            [
                f"{points:,}",
                *seconds,
                round(summary["peak_memory_mb"]),
                summary["clusters"],
                f"{summary['hit_rate']:.2%}",
            ]
        )
    print_table(["Points", *PHASES, "Peak, MB", "Clusters", "Hit rate"], rows)


if __name__ == "__main__":
    main()
