"""`python -m cuprep demo`, `check`, `warm` and `run`."""

import argparse
import sys
from pathlib import Path

from cuprep.cli.check import run_check
from cuprep.cli.demo import run_demo
from cuprep.cli.run import run_program
from cuprep.cli.warm import run_warm


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m cuprep")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="time each step on three tables, and write a report")
    demo.add_argument("--rows", type=int, help="of the generated tables (default: by the machine)")
    demo.add_argument(
        "--report", type=Path, help="where to write the report (default: a new temporary folder)"
    )
    commands.add_parser(
        "check",
        help="compare each op on the GPU with the CPU",
        epilog="The exit status is 0 if all agree, 1 if any fails, and 2 if there is no GPU.",
    )
    commands.add_parser("warm", help="compile the usual CPU kernels on all cores, into the cache")
    run = commands.add_parser("run", help="run a script with cuprep's drop-ins swapped in")
    run.add_argument("-m", action="store_true", dest="is_module", help="run a module instead")
    run.add_argument("program")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.command == "run":
        if not (options.is_module or Path(options.program).exists()):
            parser.error(f"there is no file {options.program!r}")
        return run_program(options.program, options.arguments, options.is_module)
    if options.command == "warm":
        return run_warm()
    if options.command == "check":
        return run_check()
    if options.rows is not None and options.rows < 1000:
        parser.error("--rows must be at least 1000")
    if options.report and (options.report.is_dir() or not options.report.parent.is_dir()):
        parser.error("--report must name a file in a folder that exists")
    run_demo(options.rows, options.report)
    return 0


if __name__ == "__main__":
    sys.exit(main())
