"""A loader that copies only what changed, by the rules of docs/warehouse.md. It keeps its copy in memory."""

from ghcrawl_dagster.postgres.tables import metadata
from ghcrawl_dagster.postgres.writing.upsert import key_columns
from ghcrawl_dagster_tests.reference import PUBLIC_NAMES

_HISTORY_COLUMNS = {
    "star_history": "observed_in",
    "download_history": "observed_in",
    "former_details": "replaced_in",
    "past_details": "replaced_in",
}
TABLES = sorted(PUBLIC_NAMES & metadata.tables.keys() - {"deleted_rows", "ghcrawl_commits"})


class Mirror:
    def __init__(self, database):
        self.database = database
        self._last = None  # the id and the token of the last commit that was loaded
        self.rows = {}
        self.loaded_count = 0

    def load(self):
        """Each statement sees the database at a moment of its own, as a loader without a snapshot would."""
        newest = self.database.rows("select id, token from ghcrawl_commits order by id desc limit 1")
        is_known = "select exists (select from ghcrawl_commits where id = :id and token = :token)"
        if self._last and self.database.value(is_known, id=self._last.id, token=self._last.token):
            after = self._last.id
        else:
            after = -1
            self.rows = {}
        for deleted in self.database.rows(
            "select table_name, key from deleted_rows where changed_in > :after", after=after
        ):
            self.rows.pop(tuple(deleted), None)
        changed = self._read(after)
        self.rows |= changed
        self.loaded_count = len(changed)
        self._last = newest[0] if newest else None

    def differences(self, was_pruned=False):
        """The keys whose rows are not as in the database. A copy keeps the star history that is pruned."""
        stored = self._read(after=-1)
        keys = stored.keys() | {key for key in self.rows if not (was_pruned and key[0] == "star_history")}
        return sorted(key for key in keys if stored.get(key) != self.rows.get(key))

    def _read(self, after):
        rows = {}
        for table in TABLES:
            key = ", ".join(key_columns(metadata.tables[table]))
            column = _HISTORY_COLUMNS.get(table, "changed_in")
            sql = f"select concat_ws(',', {key}), stored::text from {table} stored where {column} > :after"
            rows |= {(table, key): row for key, row in self.database.rows(sql, after=after)}
        return rows
