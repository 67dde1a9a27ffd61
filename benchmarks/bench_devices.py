"""Each heavy step of the clustering on an OpenCL device, beside the processor."""

import argparse

from harness import generate, lodemill, print_table

STEPS = {
    "Right-hand side": "hat_seconds",
    "Products with A": "solve_seconds",
    "Neighbours": "search_seconds",
    "Density at the points": "evaluate_seconds",
    "The whole fit": "fit_seconds",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    path = generate(
        "device.csv", "blobs", "--rows", options.rows, "--noise", 0.2, "--separation", 8
    )
    call = ["cluster", path, "--label", "label", "--device"]
    first = lodemill(*call, options.device)
    rounds = [
        [lodemill(*call, device) for device in ("cpu", options.device)]
        for _ in range(options.rounds)
    ]
    cpu, other = (
        sorted(runs, key=lambda run: run["fit_seconds"])[len(runs) // 2] for runs in zip(*rounds)
    )
    print_table(
        ["Seconds", f"{cpu['threads']} threads", other["device"], "Ratio"],
        (
            [name, f"{cpu[key]:.3f}", f"{other[key]:.3f}", f"{cpu[key] / other[key]:.2f}"]
            for name, key in STEPS.items()
        ),
    )
    print(f"Hit rates: {cpu['hit_rate']:.3%} and {other['hit_rate']:.3%}.", *other["notes"][1:])
    print(f"Opening the device took {other['device_seconds']:.2f} s more.")
    print(
        f"The first fit, which may have to compile the kernels, took {first['fit_seconds']:.2f} s."
    )


if __name__ == "__main__":
    main()
