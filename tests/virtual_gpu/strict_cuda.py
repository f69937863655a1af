"""The stand-in for `cupy.cuda`: two devices, on which all work is done as soon as it is queued."""

import itertools
import threading
from types import MappingProxyType, SimpleNamespace

from tests.virtual_gpu import cards
from tests.virtual_gpu.device_array import counts
from tests.virtual_gpu.heap import OutOfMemoryError


class _Waitable:
    def synchronize(self):
        counts.syncs += 1


class Device(_Waitable):
    # Tests may patch these.
    attributes = MappingProxyType(
        {"MultiProcessorCount": 2, "SingleToDoublePrecisionPerfRatio": 64}
    )
    mem_info = (4 << 30, 8 << 30)

    def __init__(self, device=None):
        self.id = cards.current() if device is None else int(device)

    @property
    def compute_capability(self):
        return cards.capabilities[self.id]

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        if self.id >= len(cards.capabilities):
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        cards.entered.numbers.append(self.id)
        return self

    def __exit__(self, *error):
        cards.entered.numbers.pop()


class Event(_Waitable):
    def __init__(self, block=False, disable_timing=False):
        pass

    def record(self, stream=None):
        pass


class Stream(_Waitable):
    _handles = itertools.count(1)

    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else next(self._handles)

    def __enter__(self):
        _entered.streams.append(self)
        return self

    def __exit__(self, *error):
        _entered.streams.pop()

    def record(self, event=None):
        return event or Event()

    def wait_event(self, event):
        if not isinstance(event, Event):
            raise TypeError(f"expected an Event, not {type(event).__name__}")


class _Entered(threading.local):
    def __init__(self):
        self.streams = [Stream.null]


Stream.null = Stream(null=True)
_entered = _Entered()

cuda = SimpleNamespace(
    Device=Device,
    Event=Event,
    Stream=Stream,
    alloc_pinned_memory=lambda size: bytearray(b"\xff") * size,
    get_current_stream=lambda: _entered.streams[-1],
    is_available=lambda: True,
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    runtime=SimpleNamespace(
        getDevice=cards.current,
        getDeviceCount=lambda: len(cards.capabilities),
        getDeviceProperties=lambda device: {"name": b"Virtual GPU"},
        runtimeGetVersion=lambda: cards.cuda_version,
    ),
)
