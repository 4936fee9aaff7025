from urllib.parse import parse_qsl, urlsplit

from ghcrawl_dagster.defs.storage import storage_variables
from ghcrawl_dagster.postgres.access import open_database
from ghcrawl_dagster_tests.rig import database_url


def test_files_of_the_connection_are_found_from_any_folder(rig):
    rig.set(DATABASE_URL=f"{database_url(rig.database.address)}&sslrootcert=ca.pem", PGSSLKEY="keys/client.key")
    with open_database(rig.settings()) as database:
        url = storage_variables(database)["GHCRAWL_DAGSTER_STORAGE_URL"]
    options = dict(parse_qsl(urlsplit(url).query))
    assert options["sslrootcert"] == str(rig.folder.resolve() / "ca.pem")
    assert options["sslkey"] == str(rig.folder.resolve() / "keys/client.key")
