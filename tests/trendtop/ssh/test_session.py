"""Isolation of sessions: terminal, playback state, failures and load."""

import gc
import re
import signal
import threading
import weakref
from unittest.mock import Mock

import pytest

from tests.support.waiting import wait_until_async
from tests.trendtop.ssh.openssh_client import LEAVE_ALTERNATE_SCREEN
from trendtop.ssh import session_manager
from trendtop.ssh.config import MAX_TERMINAL_SIZE
from trendtop.ssh.session import FAILURE_MESSAGE
from tui.actions.lists import MAX_GUEST_TERMS
from tui.presenters import lookups

HELP = "?", "Keyboard shortcuts"


@pytest.fixture
async def clients(server):
    await server.start()
    return await server.open_session(), await server.open_session()


async def test_sessions_have_independent_cursor_view_and_terms(clients):
    first, second = clients
    await first.send_keys("gwferry\r", "Watching ferry")
    await first.send_keys(*HELP)
    await first.send_keys("\x1b", "Cascades")
    state, other_state = first.monitor.state, second.monitor.state
    assert state.playback.cursor.position < other_state.playback.cursor.position - 86400
    assert (state.filters.watch_term_names, other_state.filters.watch_terms) == (["ferry"], ())
    await first.send_keys("m" + ",".join("abcdefghijklmnop") + "\r", "Muted a")
    assert len(state.filters.muted_terms) == MAX_GUEST_TERMS


async def test_mouse_click_reaches_monitor(server):
    await server.start()
    client = await server.open_session()
    await client.send_keys("\x1b[<0;5;1M\x1b[<0;5;1m", "paused")


async def test_colors_and_character_set_match_each_client(server):
    await server.start()
    truecolor = await server.open_session("-oSetEnv=COLORTERM=truecolor", term="xterm")
    basic = await server.open_session("-oSetEnv=LANG=C", term="xterm")
    no_color = await server.open_session("-oSetEnv=NO_COLOR=1")
    assert "38;5;" in truecolor.raw_output and "╭" in truecolor.raw_output
    assert (
        "8;5;" not in basic.raw_output
        and "8;2;" not in basic.raw_output
        and basic.raw_output.isascii()
    )
    color_code = re.compile(r"\x1b\[(\d+;)*[349][0-8](;\d+)*m")
    assert color_code.search(basic.raw_output) and not color_code.search(no_color.raw_output)


async def test_resize_is_applied_and_clamped(server):
    await server.start()
    client = await server.open_session(size=(80, 24))
    client.resize_terminal(130, 30)
    await client.wait_for_text("posts/h")
    client.resize_terminal(5000, 5000)
    await wait_until_async(lambda: client.monitor.screen.size == MAX_TERMINAL_SIZE)
    await client.send_keys("\x1b[48;9000;9000;0;0t?", HELP[1])
    assert client.monitor.size == MAX_TERMINAL_SIZE


async def test_viewer_follows_presenter_until_key_press(server):
    await server.start()
    viewer = await server.open_session()
    presenter = await server.open_session(user="presenter", key="presenter")
    await viewer.wait_for_text("following")
    state, other_state = viewer.monitor.state, presenter.monitor.state
    cursor, other_cursor = state.playback.cursor, other_state.playback.cursor
    events, other_events = state.selections.events, other_state.selections.events
    await presenter.send_keys(" <j\r", "paused")
    await wait_until_async(lambda: state.navigation.view == "event")
    assert (cursor.position, cursor.is_paused) == (other_cursor.position, True)
    assert events.current == other_events.current != other_events.items[0]

    await viewer.send_keys("[", "follow presenter")
    await presenter.send_keys("5", "Alerts")
    assert (state.navigation.view, cursor.position) == ("event", other_cursor.position - 3600)
    await viewer.send_keys("F", "following")
    assert (state.navigation.view, cursor.position) == ("history", other_cursor.position)
    presenter.process.kill()
    await viewer.wait_for_text("The presenter has left")


async def test_crash_closes_one_session_and_logs_traceback(clients, caplog):
    first, second = clients
    first.monitor.state.refresh_snapshot = lambda: 1 / 0
    await first.send_keys("j", FAILURE_MESSAGE)
    assert await first.wait_for_exit() == 1
    assert (
        LEAVE_ALTERNATE_SCREEN in first.raw_output and "ZeroDivisionError" not in first.raw_output
    )
    assert "ZeroDivisionError" in caplog.text
    await second.send_keys(*HELP)


async def test_failed_lookup_closes_only_its_session(clients, monkeypatch, tmp_path):
    first, second = clients
    monkeypatch.setattr(lookups, "search_posts", lambda *_, **__: (tmp_path / "gone").read_text())
    await first.send_keys("f", FAILURE_MESSAGE)
    await second.send_keys(*HELP)


async def test_slow_lookup_blocks_neither_disconnect_nor_other_sessions(
    server, clients, monkeypatch
):
    first, second = clients
    started, released = threading.Event(), threading.Event()
    monkeypatch.setattr(
        lookups, "search_posts", lambda *_, **__: started.set() or released.wait(100)
    )
    await first.send_keys("f")
    await wait_until_async(started.is_set)
    await first.send_keys("q")
    await wait_until_async(lambda: len(server.manager.sessions) == 1)
    await second.send_keys("\r", "Posts in the past hour")
    released.set()


async def test_rendering_pauses_while_client_does_not_read(clients):
    first, second = clients
    first.process.send_signal(signal.SIGSTOP)
    channel = first.session._channel
    channel.write(" " * (channel._send_window + (1 << 17)))  # simulates minutes of output
    render_count = second.monitor.state.revision
    await wait_until_async(lambda: second.monitor.state.revision > render_count + 1)
    stalled_state = first.monitor.state.revision, channel.get_write_buffer_size()
    await wait_until_async(lambda: second.monitor.state.revision > render_count + 4)
    assert stalled_state == (first.monitor.state.revision, channel.get_write_buffer_size())
    first.process.send_signal(signal.SIGCONT)
    await first.send_keys(*HELP)


async def test_keepalive_timeout_closes_session(server, monkeypatch):
    monkeypatch.setattr("trendtop.ssh.server.KEEPALIVE_SECONDS", 0.5)
    await server.start()
    (await server.open_session()).process.send_signal(signal.SIGSTOP)
    await wait_until_async(lambda: not server.manager.sessions)


async def test_input_burst_does_not_block_other_sessions(clients):
    first, second = clients
    await first.send_keys("jk" * 2000)
    await wait_until_async(lambda: first.session._input_parser.buffered_count)
    await second.send_keys(*HELP)
    assert first.session._input_parser.buffered_count > 1000


async def test_invalid_input_is_ignored_and_oversized_paste_disconnects(clients):
    first, second = clients
    await first.send_keys(
        b"\xff\xfe\x00\x1b[<0;9999;9999M/\x1b[200~quake\x1b[201~\r", "showing “quake”"
    )
    await first.send_keys("\x1b[200~" + "words " * 500_000, "too much input")
    await second.send_keys(*HELP)


async def test_disconnect_releases_session_threads_and_state(server, monkeypatch):
    monkeypatch.setattr(session_manager, "COLLECTION_DELAY_SECONDS", 1)
    monkeypatch.setattr(session_manager, "release_free_memory", release := Mock())
    await server.start()
    monkeypatch.setattr(server.manager.model_worker, "kill_process", kill_process := Mock())
    threads = set(threading.enumerate())
    client = await server.open_session()
    state = weakref.ref(client.monitor.state)
    del client.monitor, client.session
    client.process.kill()
    await wait_until_async(lambda: not server.manager.sessions and not server.manager.connections)
    await wait_until_async(
        lambda: not [t for t in {*threading.enumerate()} - threads if "lookups" in t.name]
    )
    await wait_until_async(lambda: release.called and kill_process.called)
    await wait_until_async(lambda: gc.collect() >= 0 and state() is None)
