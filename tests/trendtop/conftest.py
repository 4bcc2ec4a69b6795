import sys
from typing import NamedTuple

import pytest

from trendtop.__main__ import main


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def trendtop(monkeypatch, capfd):
    """A function that runs the command line in this process."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["trendtop", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code or 0, *capfd.readouterr())

    return run_command
