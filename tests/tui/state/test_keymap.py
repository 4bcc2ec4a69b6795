import pytest

from replay.core.errors import InputError
from tui.actions.commands import COMMAND_GROUPS, COMMANDS
from tui.state.keymap import Keymap


@pytest.mark.parametrize("keys", [{"fly": ["x"]}, {"pause": ["xx"]}, {"up": ["x"], "end": ["x"]}])
def test_invalid_binding_error_names_the_setting(keys):
    with pytest.raises(InputError, match=f"keys.{next(iter(keys))}"):
        Keymap(COMMAND_GROUPS, keys)


def test_default_keys_are_unique():
    keys = [key for command in COMMANDS.values() for key in command.default_keys.split()]
    assert len(keys) == len(set(keys))
