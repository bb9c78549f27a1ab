from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from dlx import limits

MB = 2**20


@pytest.fixture
def system(tmp_path, monkeypatch):
    """A machine with 1,000 MiB free, and these files for /proc/self and the control groups."""
    monkeypatch.setattr(limits, "_PROCESS", tmp_path / "self")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000 * MB))

    def write(texts):
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(f"{text}\n".replace("HERE", str(tmp_path)))

    return write


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_without_control_groups_the_machines_free_memory_is_the_limit(system, monkeypatch, platform):
    monkeypatch.setattr(limits, "sys", SimpleNamespace(platform=platform))
    assert limits.free_memory() == 1000 * MB


def test_a_limit_on_a_group_above_binds_and_cached_files_are_free(system):
    system(
        {
            "self/cgroup": "0::/jobs/one",
            "self/mountinfo": "30 25 0:26 / HERE/groups rw shared:4 - cgroup2 cgroup2 rw",
            "groups/jobs/one/memory.max": "max",
            "groups/jobs/memory.max": 500 * MB,
            "groups/jobs/memory.current": 400 * MB,
            "groups/jobs/memory.stat": f"anon {300 * MB}\nactive_file {40 * MB}\ninactive_file {60 * MB}",
        }
    )
    assert limits.free_memory() == 200 * MB


@pytest.mark.parametrize(("root", "folder"), [("/", "memory/docker/abc"), ("/docker/abc", "memory")])
@pytest.mark.parametrize(("own", "inherited"), [(300 * MB, 2**62), (2**62, 300 * MB)])
def test_a_version_1_limit_is_seen_from_the_host_and_from_a_container(system, root, folder, own, inherited):
    system(
        {
            "self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/",
            "self/mountinfo": f"40 36 0:36 {root} HERE/memory rw - cgroup cgroup rw,memory",
            f"{folder}/memory.limit_in_bytes": own,
            f"{folder}/memory.usage_in_bytes": 100 * MB,
            f"{folder}/memory.stat": f"hierarchical_memory_limit {inherited}\ntotal_inactive_file {50 * MB}",
        }
    )
    assert limits.free_memory() == 250 * MB
