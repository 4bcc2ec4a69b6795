"""Prints the accuracy figures of docs/figures.md, each with its 95% bootstrap interval.

A task is a module in `evaluation/` with `compute_figures(data_directory) -> Iterator[Figure]`, and
a line in `TASKS`. It scores only data that was left out of fitting and of the choice of thresholds.
"""

import argparse
from importlib import import_module
from pathlib import Path

TASKS = [
    "trends",
    "cascades",
    "spread",
    "follows",
    "keywords",
    "surges",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="*", choices=TASKS, help="default: all")
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIRECTORY", help="see docs/figures.md"
    )
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"--data {arguments.data} is not a directory")
    for task in arguments.tasks or TASKS:
        try:
            for figure in import_module(f"evaluation.{task}").compute_figures(arguments.data):
                print(f"{task}: {figure}", flush=True)
        except FileNotFoundError as error:
            parser.exit(2, f"{task}: {error}\n")


if __name__ == "__main__":
    main()
