"""pytest's entry point. Without `--torchleak` it adds one option and two markers, and loads nothing else."""

from __future__ import annotations

import pytest

MARKERS = (
    "no_leak(steps=20, fresh_fixtures=False, allow_cycles=False): "
    "with --torchleak, repeat the test and fail it if memory grows",
    'limit_peak(size): with --torchleak, fail the test if its tensors rise by more than this, such as "2 GB"',
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("torchleak").addoption(
        "--torchleak",
        action="store_true",
        help="check the tests marked no_leak or limit_peak, and list those that leave the most memory behind",
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if not config.getoption("torchleak"):
        return
    if int(pytest.__version__.partition(".")[0]) < 8:
        raise pytest.UsageError(f"--torchleak needs pytest 8 or later, and this is {pytest.__version__}")
    from ._errors import Error

    try:
        from ._pytest import plugin

        plugin.register(config)
    except Error as error:
        raise pytest.UsageError(f"--torchleak: {error}") from None
