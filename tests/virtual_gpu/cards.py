"""The virtual GPU's two cards, and which of them is current in each thread."""

import threading

capabilities = ("90", "90")  # tests may patch these
cuda_version = 12090


class _Entered(threading.local):
    def __init__(self):
        self.numbers = [0]


entered = _Entered()


def current():
    return entered.numbers[-1]


def require_current(number):
    if number != current():
        raise ValueError(
            f"The device where the array resides ({number}) is different from the current "
            f"device ({current()}). Peer access is unavailable between these devices."
        )
