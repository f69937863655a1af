"""`python -m cuprep demo`."""

import argparse

from cuprep.demo import run_demo


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cuprep")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="take two tables through every step, and time each")
    demo.add_argument("--rows", type=int, help="of the generated table (default: by the machine)")
    rows = parser.parse_args().rows
    if rows is not None and rows < 1000:
        parser.error("--rows must be at least 1000")
    run_demo(rows)


if __name__ == "__main__":
    main()
