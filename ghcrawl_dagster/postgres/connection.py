"""Wraps one database connection. If it is lost, it is reopened and its advisory locks are taken again."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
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
from ghcrawl_dagster.settings.database import DatabaseAddress

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Row = Any  # A row is a tuple whose columns can also be read as attributes.

RECONNECT_S = 60
_STREAMED_ROWS_PER_FETCH = 2000
_CLIENT_OPTIONS = {
    "application_name": "ghcrawl",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_SESSION_SETTINGS = "; ".join(
    [
        # With keepalives, the server notices a host that has vanished, and frees its locks.
        "set tcp_keepalives_idle = 30",
        "set tcp_keepalives_interval = 10",
        "set tcp_keepalives_count = 3",
        # Compiling these queries would take longer than running them.
        "set jit = off",
        # The default cost assumes a spinning disk. With it, each batch would scan all of `repositories`.
        "set random_page_cost = 1.1",
        # These joins look up each repository once, so a cache of the lookups would only cost time.
        "set enable_memoize = off",
        "set work_mem = '32MB'",
        "set timezone = 'UTC'",
    ]
)


class Lock(IntEnum):
    """The first half of an advisory lock's key. The second half says which one of its kind is locked.

    An advisory lock ends with its connection, so a process that has died holds none.
    """

    SCHEMA = 0x67680001  # A migration is running.
    WRITE = 0x67680002  # A batch is being committed.
    POPULATION = 0x67680003  # A query is being crawled. The second half is a hash of the query.
    CRAWL = 0x67680004  # A crawl's own process is alive. The second half is the crawl's id.
    WORKER = 0x67680005  # A reader of ranges is alive. The second half is the reader's id.
    SYNC = 0x67680006  # A sync is running.
    SAMPLE = 0x67680007  # A sample is being drawn. The second half is a hash of what was asked for.
    DIGEST = 0x67680008  # A digest is being sent.
    UI = 0x67680020  # A `ghcrawl ui` is running.


def holders(lock: Lock) -> str:
    """Returns a subquery of the second halves of the keys that any process holds for this kind of lock."""
    return f"""(
        select objid::bigint
        from pg_locks
        where locktype = 'advisory'
            and granted
            and classid = {lock.value}
            and database = (select oid from pg_database where datname = current_database())
    )"""


def url_of(address: DatabaseAddress) -> URL:
    host = address.host
    port = address.port
    options = dict(address.options)
    if host and host.startswith("/"):
        # The host is the folder of a Unix socket, which a URL can only hold in its query string.
        options["host"] = host
        if port:
            options["port"] = str(port)
        host = None
        port = None
    return URL.create("postgresql+psycopg2", address.user, address.password, host, port, address.name, options)


class Database:
    """A connection that opens on first use. It is not thread-safe. Its `clock` gives the time of each commit."""

    def __init__(
        self,
        address: DatabaseAddress,
        clock: Clock | None = None,
        reconnect_s: float = RECONNECT_S,
        revive: Callable[[], object] = lambda: None,
        home: Path | None = None,
    ) -> None:
        """A lost connection is retried for `reconnect_s` seconds, and `revive` is called before each attempt.

        For the private server, `home` is the folder of its data, which is checked for a full disk after an error.
        """
        self.address = address
        self.clock = clock or Clock()
        self._reconnect_s = reconnect_s
        self._revive = revive
        self._home = home
        options = {key: value for key, value in _CLIENT_OPTIONS.items() if key not in address.options}
        self._engine = create_engine(url_of(address), poolclass=NullPool, hide_parameters=True, connect_args=options)
        self._connection: Connection | None = None
        self._ever_connected = False
        self._lost_at: float | None = None
        self._locks: set[tuple[Lock, int]] = set()
        self._snapshot: Connection | None = None

    def transact(self, work: Callable[[Connection], Result]) -> Result:
        """Runs `work` in one transaction. If the connection is lost, it runs `work` again on a new one."""
        if self._snapshot:
            with self._translating_errors():
                return work(self._snapshot)

        def attempt() -> Result:
            connection = self._connected()
            with connection.begin():
                result = work(connection)
            self._lost_at = None
            return result

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_connection_loss),
            wait=tenacity.wait_exponential(0.1, max=5),
            stop=lambda _: self._has_waited_long_enough(),
            before_sleep=_log_connection_loss,
            reraise=True,
        )
        with self._translating_errors():
            return retrying(attempt)

    def rows(self, sql: str, **parameters: object) -> list[Row]:
        return self.transact(lambda connection: list(connection.execute(text(sql), parameters)))

    def value(self, sql: str, **parameters: object) -> Any:
        return self.transact(lambda connection: connection.scalar(text(sql), parameters))

    def execute(self, sql: str, **parameters: object) -> None:
        self.transact(lambda connection: connection.execute(text(sql), parameters))

    def stream(self, sql: str, **parameters: object) -> Iterator[Row]:
        """Yields the rows without holding all of them in memory."""
        statement = text(sql).execution_options(yield_per=_STREAMED_ROWS_PER_FETCH)
        with self.snapshot() as connection, connection.execute(statement, parameters) as result:
            yield from result

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Within the block, every query sees the data as of one moment, whatever other processes commit meanwhile.

        A lost connection is not reopened there, because a new one would see newer data.
        """
        if self._snapshot:
            yield self._snapshot
            return
        self._reconnect_if_lost()
        with self._translating_errors(), self._connected().begin() as transaction:
            transaction.connection.execute(text("set transaction isolation level repeatable read, read only"))
            self._snapshot = transaction.connection
            try:
                yield transaction.connection
            finally:
                self._snapshot = None

    @contextmanager
    def twin_in_snapshot(self) -> Iterator["Database"]:
        """Yields a second connection that sees the same snapshot as this one, for another thread."""
        with self.snapshot(), closing(Database(self.address, self.clock)) as twin, twin.snapshot():
            twin.execute("set transaction snapshot :name", name=self.value("select pg_export_snapshot()"))
            yield twin

    def hold(self, lock: Lock, key: int) -> bool:
        """Takes a lock until it is released or this object is closed. Returns False if another process has it."""
        if (lock, key) in self._locks:
            return True
        if not self._locks:
            self.require_own_session()
        if self.transact(lambda connection: _try_lock(connection, lock, key)):
            self._locks.add((lock, key))
        return (lock, key) in self._locks

    def release(self, *kinds: Lock) -> None:
        """Releases all of this connection's locks of these kinds."""
        to_release = [(lock, key) for lock, key in self._locks if lock in kinds]
        for lock, key in to_release:
            self._locks.remove((lock, key))
            self.execute("select pg_advisory_unlock(:lock, :key)", lock=lock.value, key=key)

    def count_held(self, lock: Lock) -> int:
        """Counts the locks of this kind that any process holds."""
        return int(self.value(f"select count(*) from {holders(lock)} held"))

    def require_own_session(self) -> None:
        """Raises behind a transaction pooler, where a lock or a setting would stay in a session that others share."""
        self._reconnect_if_lost()
        with self._translating_errors():
            if poolers.shares_sessions(self._connected()):
                raise poolers.pooler_error(self.address)

    def ensure_sibling(self, name: str) -> None:
        """Creates another database on the same server, unless it exists."""
        if self.value("select exists (select from pg_database where datname = :name)", name=name):
            return
        quote = self._engine.dialect.identifier_preparer.quote_identifier
        with self._translating_errors(), self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")  # `create database` refuses a transaction.
            try:
                connection.exec_driver_sql(f"create database {quote(name)}")
            except DBAPIError as error:
                if isinstance(error.orig, errors.InsufficientPrivilege):
                    user = self.value("select current_user")
                    raise GhcrawlError(
                        f"The user {user} ({self.address.setting}) may not create the database {name}. Have an "
                        f"administrator run `create database {quote(name)} owner {quote(user)}`."
                    ) from None
                was_created_meanwhile = isinstance(error.orig, errors.DuplicateDatabase | errors.UniqueViolation)
                if not was_created_meanwhile:
                    raise

    def vacuum(self, tables: Iterable[str]) -> None:
        """Frees the room of deleted rows, which holds their values until then. It blocks no reader and no writer."""
        with self._translating_errors(), self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")  # `vacuum` refuses a transaction.
            for table in tables:
                connection.exec_driver_sql(f"vacuum (analyze, skip_locked) {table}")

    def close(self) -> None:
        if self._connection:
            with suppress(DBAPIError):
                self._connection.close()
        self._connection = None

    def _reconnect_if_lost(self) -> None:
        """Runs an empty statement, which makes `transact` notice a lost connection and reopen it."""
        self.execute("select")

    def _connected(self) -> Connection:
        if self._connection is None or self._connection.invalidated:
            self.close()
            if self._ever_connected:
                self._revive()
            self._connection = self._open_with_locks()
            self._ever_connected = True
        return self._connection

    def _open_with_locks(self) -> Connection:
        """Opens a connection, and takes the locks that the lost one held."""
        connection = self._engine.connect()
        with connection.begin():
            connection.exec_driver_sql(_SESSION_SETTINGS)
            has_all_locks = all(_try_lock(connection, lock, key) for lock, key in self._locks)
        if not has_all_locks:
            connection.close()
            raise GhcrawlError("The database connection was lost, and another process has taken over this crawl.")
        return connection

    def _is_connection_loss(self, error: BaseException) -> bool:
        """A failure of the very first connection is not a loss, so a wrong address fails at once."""
        is_disconnected = self._connection is None or self._connection.invalidated
        return isinstance(error, DBAPIError) and self._ever_connected and is_disconnected

    def _has_waited_long_enough(self) -> bool:
        """The time counts from the first failure, so that later statements do not each wait for the same outage."""
        if self._lost_at is None:
            self._lost_at = time.monotonic()
        return time.monotonic() - self._lost_at >= self._reconnect_s

    def _is_out_of_space(self, error: DBAPIError, home: Path) -> bool:
        if isinstance(error.orig, errors.DiskFull):
            return True
        # A server that cannot write its own files drops or refuses connections without saying why.
        is_unreachable = not self._ever_connected or self._is_connection_loss(error)
        return is_unreachable and disks.is_full(home)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turns the driver's errors into a GhcrawlError of one line, without the password."""
        try:
            yield
        except DBAPIError as error:
            if self._home and self._is_out_of_space(error, self._home):
                raise disks.disk_full_error(self._home) from None
            first_line = str(error.orig).strip().partition("\n")[0]
            cause = one_line(first_line, self.address.password).rstrip(".")
            if not self._ever_connected:
                raise GhcrawlError(f"Cannot connect to the database; check {self.address.setting}: {cause}.") from None
            if self._is_connection_loss(error):
                summary = "The database connection was lost"
            else:
                summary = "The database reports an error"
            raise GhcrawlError(f"{summary} ({self.address.setting}): {cause}. What was committed is kept.") from None


def _try_lock(connection: Connection, lock: Lock, key: int) -> bool:
    try:
        with connection.begin_nested():
            # The short wait gives the server time to notice that a killed process has gone, and to free its locks.
            connection.execute(text("set local lock_timeout = '2s'"))
            connection.execute(text("select pg_advisory_lock(:lock, :key)"), {"lock": lock.value, "key": key})
    except DBAPIError as error:
        if not isinstance(error.orig, errors.LockNotAvailable):
            raise
        return False
    return True


def _log_connection_loss(state: tenacity.RetryCallState) -> None:
    if state.attempt_number == 1:
        log.warning("The database connection was lost; reconnecting.")
