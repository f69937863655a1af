from cuprep.cli.check import CASES, CheckData


def run(dtype):
    CASES["text"](CheckData(dtype, "cuda"))
