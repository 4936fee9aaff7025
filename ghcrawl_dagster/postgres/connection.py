"""One connection, which comes back with its locks when it is lost."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

import tenacity
from psycopg2 import errors
from sqlalchemy import URL, Connection, NullPool, create_engine, text
from sqlalchemy.exc import DBAPIError

from ghcrawl_dagster.clock import Clock
from ghcrawl_dagster.errors import GhcrawlError, one_line
from ghcrawl_dagster.postgres import disks, poolers
from ghcrawl_dagster.settings import DatabaseAddress

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Row = Any  # a tuple whose columns are also its attributes

RECONNECT_S = 60
_CLIENT_OPTIONS = {
    "application_name": "ghcrawl",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
# The keepalives free the locks of a host that vanished; compiling queries would take longer than running them.
# At the default page cost, which is a spinning disk's, each batch would scan all of `repositories`.
_SESSION = (
    "set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3; "
    "set jit = off; set random_page_cost = 1.1; set work_mem = '32MB'; set timezone = 'UTC'"
)


class Lock(IntEnum):
    """The first half of an advisory lock's key. Such locks end with their connection, so the dead hold none."""

    SCHEMA = 0x67680001
    WRITE = 0x67680002
    POPULATION = 0x67680003
    CRAWL = 0x67680004
    WORKER = 0x67680005
    SYNC = 0x67680006
    UI = 0x67680020
    LAUNCH = 0x67680021


def holders(lock: Lock) -> str:
    """A subquery of the keys that are held."""
    return (
        f"(select objid::bigint from pg_locks where locktype = 'advisory' and granted and classid = {lock.value} "
        "and database = (select oid from pg_database where datname = current_database()))"
    )


def url_of(address: DatabaseAddress) -> URL:
    place = {"host": address.host, "port": address.port} if (address.host or "").startswith("/") else {}
    return URL.create(
        "postgresql+psycopg2",
        address.user,
        address.password,
        None if place else address.host,
        None if place else address.port,
        address.name,
        {**address.options, **{key: str(value) for key, value in place.items() if value}},
    )


class Database:
    """Not for use by two threads at once. Its clock dates what is written."""

    def __init__(
        self,
        address: DatabaseAddress,
        clock: Clock | None = None,
        reconnect_s: float = RECONNECT_S,
        revive: Callable[[], object] = lambda: None,
        home: Path | None = None,
    ) -> None:
        """`revive` is called before each new try at a lost connection. `home` holds the private server's data."""
        self._home = home
        self.address, self.clock, self._reconnect_s, self._revive = address, clock or Clock(), reconnect_s, revive
        options = {key: value for key, value in _CLIENT_OPTIONS.items() if key not in address.options}
        self._engine = create_engine(url_of(address), poolclass=NullPool, hide_parameters=True, connect_args=options)
        self._connection: Connection | None = None
        self._ever_connected = False
        self._lost_at: float | None = None
        self._locks: set[tuple[Lock, int]] = set()

    def transact(self, work: Callable[[Connection], Result]) -> Result:
        """Run `work` in one transaction, and again on a new connection if that one is lost."""

        def attempt() -> Result:
            connection = self._connected()
            with connection.begin():
                result = work(connection)
            self._lost_at = None
            return result

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_loss),
            wait=tenacity.wait_exponential(0.1, max=5),
            stop=lambda _: self._is_lost_for_good(),
            before_sleep=_log_loss,
            reraise=True,
        )
        with self._named_errors():
            return retrying(attempt)

    def rows(self, sql: str, **parameters: object) -> list[Row]:
        return self.transact(lambda connection: list(connection.execute(text(sql), parameters)))

    def value(self, sql: str, **parameters: object) -> Any:
        return self.transact(lambda connection: connection.scalar(text(sql), parameters))

    def execute(self, sql: str, **parameters: object) -> None:
        self.transact(lambda connection: connection.execute(text(sql), parameters))

    def stream(self, sql: str, **parameters: object) -> Iterator[Row]:
        self.execute("select")  # reconnects now if need be: later, rows will already have been handed on
        with self._named_errors(), self._connected().begin() as transaction:
            statement = text(sql).execution_options(yield_per=2000)
            with transaction.connection.execute(statement, parameters) as result:
                yield from result

    def hold(self, lock: Lock, key: int) -> bool:
        """Take a lock for as long as this object is open. False if another process has it."""
        if (lock, key) in self._locks:
            return True
        if not self._locks:
            self.require_own_session()
        if self.transact(lambda connection: _take(connection, lock, key)):
            self._locks.add((lock, key))
        return (lock, key) in self._locks

    def release(self, *kinds: Lock) -> None:
        for lock, key in [held for held in self._locks if held[0] in kinds]:
            self._locks.remove((lock, key))
            self.execute("select pg_advisory_unlock(:lock, :key)", lock=lock.value, key=key)

    def count_held(self, lock: Lock) -> int:
        return int(self.value(f"select count(*) from {holders(lock)} held"))

    def require_own_session(self) -> None:
        """Whatever outlasts a transaction would be left behind in a pooler's session, for others to run into."""
        self.execute("select")
        with self._named_errors():
            if poolers.shares_sessions(self._connected()):
                raise poolers.refusal(self.address)

    def ensure_sibling(self, name: str) -> None:
        """Create another database on this server, unless it is there."""
        if self.value("select exists (select from pg_database where datname = :name)", name=name):
            return
        quote = self._engine.dialect.identifier_preparer.quote_identifier
        with self._named_errors(), self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            try:
                connection.exec_driver_sql(f"create database {quote(name)}")
            except DBAPIError as error:
                if isinstance(error.orig, errors.InsufficientPrivilege):
                    user = self.value("select current_user")
                    raise GhcrawlError(
                        f"The user {user} ({self.address.setting}) may not create the database {name}. Have an "
                        f"administrator run `create database {quote(name)} owner {quote(user)}`."
                    ) from None
                if not isinstance(error.orig, errors.DuplicateDatabase | errors.UniqueViolation):  # another was first
                    raise

    def close(self) -> None:
        if self._connection:
            with suppress(DBAPIError):
                self._connection.close()
        self._connection = None

    def _connected(self) -> Connection:
        if self._connection is None or self._connection.invalidated:
            self.close()
            if self._ever_connected:
                self._revive()
            connection = self._engine.connect()
            with connection.begin():
                connection.exec_driver_sql(_SESSION)
                retaken = all(_take(connection, lock, key) for lock, key in self._locks)
            if not retaken:
                connection.close()
                raise GhcrawlError("The database connection was lost, and another process has taken over this crawl.")
            self._connection, self._ever_connected = connection, True
        return self._connection

    def _is_loss(self, error: BaseException) -> bool:
        lost = self._connection is None or self._connection.invalidated
        return isinstance(error, DBAPIError) and self._ever_connected and lost

    def _is_lost_for_good(self) -> bool:
        """One wait for each loss, however many statements run into it."""
        self._lost_at = self._lost_at or time.monotonic()
        return time.monotonic() - self._lost_at >= self._reconnect_s

    def _is_out_of_space(self, error: DBAPIError, home: Path) -> bool:
        """A server that cannot write its own files drops or refuses connections without saying why."""
        is_unreachable = not self._ever_connected or self._is_loss(error)
        return isinstance(error.orig, errors.DiskFull) or (is_unreachable and disks.is_full(home))

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            cause = one_line(str(error.orig).strip().partition("\n")[0], self.address.password).rstrip(".")
            if self._home and self._is_out_of_space(error, self._home):
                raise disks.refusal(self._home) from None
            if not self._ever_connected:
                raise GhcrawlError(f"Cannot connect to the database; check {self.address.setting}: {cause}.") from None
            what = "The database connection was lost" if self._is_loss(error) else "The database reports an error"
            raise GhcrawlError(f"{what} ({self.address.setting}): {cause}. What was committed is kept.") from None


def _take(connection: Connection, lock: Lock, key: int) -> bool:
    try:
        with connection.begin_nested():
            # The server needs a moment to notice that a killed process has gone.
            connection.execute(text("set local lock_timeout = '2s'"))
            connection.execute(text("select pg_advisory_lock(:lock, :key)"), {"lock": lock.value, "key": key})
    except DBAPIError as error:
        if not isinstance(error.orig, errors.LockNotAvailable):
            raise
        return False
    return True


def _log_loss(state: tenacity.RetryCallState) -> None:
    if state.attempt_number == 1:
        log.warning("The database connection was lost; reconnecting.")
