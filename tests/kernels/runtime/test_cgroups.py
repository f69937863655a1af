"""A container's limits are honoured. The control groups here are files that each test writes."""

import os

import pytest

from cuprep_kernels.runtime import cgroups, memory
from cuprep_kernels.runtime.settings import thread_count

V1 = "4:memory:/jobs/mine\n2:cpu,cpuacct:/jobs/mine\n1:name=systemd:/\n"
V2 = "0::/jobs/mine\n"


@pytest.fixture
def groups(monkeypatch, tmp_path):
    def forget():
        for reader in (cgroups.cpu_quota, cgroups.memory_bytes, memory._host_bytes):
            reader.cache_clear()

    def write(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        forget()

    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    yield write
    forget()


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("", {}, 64),
        (V2, {"cpu.max": "max 100000\n"}, 64),
        (V2, {"cpu.max": "250000 100000\n"}, 3),
        (V2, {"cpu.max": "10000 100000\n"}, 1),
        (V2, {"cpu.max": "9900000 100000\n"}, 64),
        (V2, {"jobs/cpu.max": "200000 100000\n", "jobs/mine/cpu.max": "800000 100000\n"}, 2),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        (V1, {"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        (V1, {"cpu/jobs/cpu.cfs_quota_us": "50000", "cpu/jobs/cpu.cfs_period_us": "10000"}, 5),
    ],
)
def test_threads_keep_to_the_cpu_quota(groups, memberships, files, expected):
    groups(memberships, files)
    assert thread_count() == expected


@pytest.mark.skipif(not hasattr(os, "sysconf"), reason="this system has no control groups")
@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        (V2, {"memory.max": "600000000\n"}),
        (V2, {"jobs/memory.max": "600000000\n", "jobs/mine/memory.max": "max\n"}),
        (V1, {"memory/memory.limit_in_bytes": "600000000\n"}),
        (
            V1,
            {
                "memory/memory.limit_in_bytes": "9223372036854771712\n",
                "memory/jobs/mine/memory.limit_in_bytes": "600000000\n",
            },
        ),
    ],
)
def test_results_and_working_memory_keep_to_the_memory_limit(groups, memberships, files):
    groups(memberships, files)
    with pytest.raises(MemoryError, match="needs 700 MB of memory, and this machine has 600 MB"):
        memory.require_room("a result", 700_000_000)
    assert memory.working_bytes("cpu") == 200_000_000
