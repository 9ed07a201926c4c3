import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tscausalnn import discover
from tscausalnn.datasets import random_process
from tscausalnn.utils.device import threads_for

KERNEL = """
from tscausalnn.utils.compiling import compiled

@compiled("the inverse", error_model="numpy")
def inverse(x):
    return 1 / x

print(inverse(0.0), len(inverse.signatures))
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_kernel_is_cached_where_it_can_be_and_runs_anyway(tmp_path, is_writable):
    (tmp_path / "kernel.py").write_text(KERNEL)
    # A file where a folder should go stops even root, whom permissions do not.
    (tmp_path / "home").touch()
    if not is_writable:
        (tmp_path / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    command, settings = [sys.executable, tmp_path / "kernel.py"], {"env": os.environ | nowhere, "text": True}
    first, second = (subprocess.run(command, capture_output=True, **settings) for _ in range(2))
    assert first.stdout == second.stdout == "inf 1\n" and first.stderr.startswith("Compiling the inverse, which takes")
    assert ("once after installing" in first.stderr, second.stderr == "") == (is_writable, is_writable)
    assert any(tmp_path.rglob("*.nbi")) == is_writable


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"}


@pytest.fixture
def two_threads():
    """Set from a thread that then ends, since threadpoolctl lets no other change a limit while its setter lives."""
    import scipy.linalg  # noqa: F401

    with ThreadPoolExecutor(1) as setter:
        limiter = setter.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as setter:
        setter.submit(limiter.restore_original_limits).result()


def test_a_caller_who_comes_second_and_leaves_last_leaves_blas_as_it_was(two_threads):
    block = threads_for(0)
    with ThreadPoolExecutor(1) as other:
        with threads_for(0):
            other.submit(block.__enter__).result()
            assert other.submit(blas_threads).result() == {1}
        other.submit(block.__exit__, None, None, None).result()
    assert blas_threads() == {2}


def test_concurrent_fits_leave_blas_and_the_warning_filters_as_they_were(two_threads):
    data = random_process(3, 200, 1).data
    methods = ["tscausalnn+", "pcmci"]
    expected = [discover(data, 1, method=method).to_csv() for method in methods]
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda method: discover(data, 1, method=method).to_csv(), methods * 4)) == expected * 4
    assert blas_threads() == {2}
    assert warnings.filters == filters
