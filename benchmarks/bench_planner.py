"""The network's planner on two ranks, beside the shapes that it chooses from."""

from functools import partial

import fashion
from harness import WORK, Result, capped_link, figure, generate, lodemill, print_table, take_turns


def epoch(*arguments: object, link: str) -> Result:
    summary = lodemill("bp", *arguments, ranks=2, link=link)
    return Result(summary["epoch_seconds"] / summary["epochs"])


def compare(call: list[object], link: str) -> list[str]:
    chosen = lodemill("bp", *call, "--measure-machine", ranks=2, link=link)
    predicted = {plan["shape"]: plan["seconds"] for plan in chosen["plans"]}
    runs = {shape: partial(epoch, *call, "--shape", shape, link=link) for shape in ("2x1", "1x2")}
    seconds = {
        shape: result.seconds for shape, result in take_turns(runs, 1 if link else 3).items()
    }
    excess = seconds[chosen["shape"]] / min(seconds.values()) - 1
    times = [f"{figure(seconds[shape])} ({figure(predicted[shape])})" for shape in runs]
    return [*times, chosen["shape"], f"{excess:.0%}"]


def main() -> None:
    images = fashion.write_csv("train", WORK)
    loans = generate("loans.csv", "agrawal", "--rows", 50_000)
    jobs = [
        (images, "256", "128", 1),
        (images, "256", "full", 2),
        (loans, "64,64", "32", 3),
        (loans, "64,64", "1024", 10),
        (loans, "512,512", "256", 1),
    ]
    with capped_link("1gbit") as slow:
        rows = [
            [
                name,
                hidden,
                batch,
                *compare(
                    [
                        path,
                        "--hidden",
                        hidden,
                        "--batch",
                        batch,
                        "--epochs",
                        epochs,
                        "--threads",
                        1,
                    ],
                    link,
                ),
            ]
            for name, link in [("Shared memory", ""), ("1 Gbit", slow)]
            for path, hidden, batch, epochs in jobs
        ]
    print_table(
        ["Link", "Hidden", "Batch", "2x1, s (predicted)", "1x2", "Chosen", "Over the best"], rows
    )


if __name__ == "__main__":
    main()
