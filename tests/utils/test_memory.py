"""What counts as free memory."""

import subprocess
import sys

import psutil
import pytest
import torch

from tscausalnn import InputError
from tscausalnn.utils import memory
from tscausalnn.utils.device import choose_device

NEW = {"memory.max": "3000", "memory.current": "1000", "memory.stat": "anon 600\ninactive_file 400\n"}
OLD = {"memory.limit_in_bytes": "3000", "memory.usage_in_bytes": "1000", "memory.stat": "total_inactive_file 400\n"}


@pytest.mark.parametrize(
    ("listing", "folders"),
    [
        ("0::/\n", {"": NEW}),
        ("0::/job/step\n", {"job": NEW, "job/step": NEW | {"memory.max": "max"}}),
        ("5:cpu,cpuacct:/x\n4:memory:/docker/abc\n", {"memory": OLD}),
    ],
    ids=["container", "batch job", "older container"],
)
def test_a_control_groups_limit_counts_and_its_cache_does_not(tmp_path, monkeypatch, listing, folders):
    (tmp_path / "own").write_text(listing)
    for folder, files in folders.items():
        (tmp_path / folder).mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / folder / name).write_text(text)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.free_memory() == 2400


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux's limit on addresses")
def test_under_a_limit_on_addresses_a_long_table_is_refused_and_a_short_one_fitted():
    program = """
import numpy, psutil, tscausalnn
x = numpy.random.default_rng(0).standard_normal((600_000, 3))
tscausalnn.discover(x[:100], 1)
psutil.Process().rlimit(psutil.RLIMIT_AS, [psutil.Process().memory_info().vms + 800_000_000] * 2)
print(len(tscausalnn.discover(x[:50_000], 1).names))
tscausalnn.discover(x, 1)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout == "3\n" and "InputError: This needs about" in done.stderr


def test_a_gpu_with_too_little_free_is_passed_over_or_refused(monkeypatch):
    for name, value in {"is_available": True, "device_count": 1, "mem_get_info": (2e9, 8e9)}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    assert [choose_device("auto", 1e15, needed) for needed in (1e9, 3e9)] == ["cuda", "cpu"]
    with pytest.raises(InputError, match=r"3\.0 GB on 'cuda' and 2\.0 GB is free"):
        choose_device("cuda", 1e15, 3e9)
