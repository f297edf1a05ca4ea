"""`pytest --lgi`. pytest loads this for every run, so without the flag it imports nothing and hooks nothing."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--lgi", action="store_true", help="keep a recording of the graphs that each failed test ran")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--lgi"):
        from inspector.cli.pytest_recorder import FailureRecorder

        config.pluginmanager.register(FailureRecorder(), "lgi-recorder")
