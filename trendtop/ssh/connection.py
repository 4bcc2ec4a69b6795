"""Callbacks of one SSH connection. asyncssh rejects every request that has no handler here."""

import asyncio
import logging
from typing import override

import asyncssh

from trendtop.ssh.config import LOGIN_TIMEOUT_SECONDS, MAX_PENDING_CONNECTIONS
from trendtop.ssh.key_authentication import configure_key_check
from trendtop.ssh.session import ViewerSession
from trendtop.ssh.session_manager import SessionManager

logger = logging.getLogger("trendtop")


class ConnectionHandler(asyncssh.SSHServer):
    def __init__(self, manager: SessionManager) -> None:
        self._manager = manager
        self._session: ViewerSession | None = None
        self._is_authenticating = False

    @override
    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._connection, manager = conn, self._manager
        self._address = conn.get_extra_info("peername")[0]
        loop = asyncio.get_running_loop()
        self._login_timer = loop.call_later(LOGIN_TIMEOUT_SECONDS, self._abort_if_pending)
        manager.connections.add(conn)
        if len(manager.connections) - len(manager.sessions) > MAX_PENDING_CONNECTIONS:
            conn.abort()

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._login_timer.cancel()
        self._manager.connections.discard(self._connection)
        if self._is_authenticating:
            logger.info("A login from %s failed.", self._address)

    @override
    def begin_auth(self, username: str) -> bool:
        self._is_authenticating = True
        return configure_key_check(self._connection, username, self._manager.config)

    @override
    def auth_completed(self) -> None:
        self._is_authenticating = False

    @override
    def session_requested(self) -> ViewerSession | bool:
        if self._session:
            return False
        is_presenter = self._manager.config.is_presenter(
            self._connection.get_extra_info("username")
        )
        self._session = ViewerSession(self._manager, self._connection, is_presenter)
        return self._session

    def _abort_if_pending(self) -> None:
        if self._session not in self._manager.sessions:
            self._connection.abort()
