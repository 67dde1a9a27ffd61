"""What the defaults score on public data."""

import statistics

from harness import lodemill, print_table, public_data

SETS = {
    "UCI Adult": ("adult_train.csv", "adult_test.csv", ["tree"]),
    "a9a": ("a9a", "a9a.t", ["svm", "sgd"]),
    "UCI Letter": ("letter_train.csv", "letter_test.csv", ["tree", "bp"]),
}


def main() -> None:
    folder = public_data()
    rows = []
    for name, (train, test, commands) in SETS.items():
        for command in commands:
            summary = lodemill(command, folder / train, "--test", folder / test)
            rows.append([name, f"`{command}`", f"{summary['test_accuracy']:.1%} right"])
    indices = [
        lodemill("cluster", path, "--label", "label")["adjusted_rand_index"]
        for path in sorted((folder / "clusters").glob("*.csv"))
    ]
    score = f"adjusted Rand index {statistics.mean(indices):.2f}, and {min(indices):.2f} at worst"
    print_table(
        ["Data", "Command", "Score"],
        [*rows, [f"{len(indices)} FCPS and Chameleon sets", "`cluster`", score]],
    )


if __name__ == "__main__":
    main()
