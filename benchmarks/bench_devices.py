"""Each heavy step of the clustering on an OpenCL device, beside the processor."""

from harness import figure, generate, lodemill, print_table

STEPS = {
    "Right-hand side": "hat_seconds",
    "Products with A": "solve_seconds",
    "Neighbours": "search_seconds",
    "Density at the points": "evaluate_seconds",
    "The whole fit": "fit_seconds",
}


def compare(rows: int) -> str:
    """Prints the steps of the median fits, and returns the device's name."""
    path = generate("device.csv", "blobs", "--rows", rows, "--noise", 0.2, "--separation", 8)
    call = ["cluster", path, "--label", "label", "--device"]
    rounds = [[lodemill(*call, device) for device in ("cpu", "opencl")] for _ in range(3)]
    cpu, other = (
        sorted(runs, key=lambda run: float(run["fit_seconds"]))[1]
        for runs in zip(*rounds, strict=True)
    )
    times = [
        [name, figure(cpu[key]), figure(other[key]), figure(cpu[key] / other[key])]
        for name, key in STEPS.items()
    ]
    hits = ["Hit rate", f"{cpu['hit_rate']:.3%}", f"{other['hit_rate']:.3%}", ""]
    print_table(
        [f"{rows:,} points, seconds", f"{cpu['threads']} threads", other["device"], "Ratio"],
        [*times, hits],
    )
    return str(other["device"])


def main() -> None:
    # A million points would take PoCL, whose devices are the processor, many minutes.
    if not compare(100_000).startswith(("pthread", "cpu")):
        compare(1_000_000)


if __name__ == "__main__":
    main()
