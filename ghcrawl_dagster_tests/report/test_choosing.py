"""Filters, details and samples, against the simulator's truth."""

import csv
import hashlib
import io
import json
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from ghcrawl_dagster.clock import iso
from ghcrawl_dagster.postgres.connection import Database
from ghcrawl_dagster_tests.rig import name_of

pytestmark = pytest.mark.slow

FILTERS = {
    "language:rust": lambda r: r.language == "Rust",
    "Language:CPP,golang": lambda r: r.language in ("C++", "Go"),
    "-language:python": lambda r: r.language != "Python",
    "stars:>1k": lambda r: r.stars > 1_000,
    "stars:800..1,200 stars:<=1000": lambda r: 800 <= r.stars <= 1_000,
    "created:>=2020-01-01": lambda r: iso(r.created) >= "2020",
    "created:2012-01-01..2015-12-31 archived:false": lambda r: "2012" < iso(r.created) < "2016" and not r.archived,
    "archived:true": lambda r: r.archived,
    "org:Calm-Yak user:keen-moth user:idle-wren": lambda r: r.owner in ("calm-yak", "keen-moth", "idle-wren"),
    "-org:calm-yak": lambda r: r.owner != "calm-yak",
    "https://github.com/search?q=language%3Ago+stars%3A%3E900": lambda r: r.language == "Go" and r.stars > 900,
}
OF_DETAILS = {
    "topic:cli": lambda r: "cli" in r.topics,
    "topic:cli topic:database": lambda r: {"cli", "database"} <= set(r.topics),
    "-topic:web language:go": lambda r: "web" not in r.topics and r.language == "Go",
    "license:MIT": lambda r: r.license == "MIT",
    "license:gpl license:apache-2.0": lambda r: r.license in ("GPL-3.0", "Apache-2.0"),
    "-license:mit": lambda r: r.license != "MIT",
    "forks:>=120": lambda r: r.stars // 9 >= 120,
    "commits:>=500 -issues:>0 open-issues:0 pull-requests:<1": lambda r: r.commits >= 500,
    "size:<500": lambda r: r.id % 90_000 < 500,
    "pushed:<2016-01-01": lambda r: r.commits and iso(r.created + 86_400) < "2016",
}


def exported(rig, *options):
    result = rig.cli("export", "--output", "-", *options)
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline="")))


def ids(rig, *options):
    return [int(row["database_id"]) for row in exported(rig, *options)]


def refusal(rig, *words):
    result = rig.cli(*words)
    assert result.exit_code == 1, result.output
    assert result.stderr.count("\n") == 1, result.output
    return result.stderr


def test_each_filter_chooses_the_true_rows_in_exports_and_in_trending(rig):
    rig.set(GHCRAWL_TARGET=300)
    rig.crawl()
    for words in (["--filter", "topic:cli"], ["--details"]):
        assert "crawl --details" in refusal(rig, "export", *words)
    top = rig.world.top(300)
    top[3].license = "MIT-0"
    for repo in top:
        repo.stars += 1
    rig.next_day(GHCRAWL_DETAILS=True)
    for typed, holds in (FILTERS | OF_DETAILS).items():
        truth = [repo.id for repo in top if holds(repo)]
        assert 0 < len(truth) < 300, typed
        assert ids(rig, "--filter", typed) == truth, typed
        assert [row["database_id"] for row in rig.json("trending", "--limit", 300, "--filter", typed)] == truth, typed
    assert ids(rig, "--filter", "language:go", "--filter", "stars:>900") == ids(
        rig, "--filter", "stars:>900 language:go"
    )
    assert ids(rig, "--filter", "org:nobody") == []

    refused = {"parser": "a filter takes", "in:name": "a filter takes", "stars:lots": "--filter: 'lots'"}
    for typed, reason in (refused | {"language:pyhton": "Did you mean Python", "licence:mit": "license:"}).items():
        assert reason in refusal(rig, "export", "--filter", typed)
    assert ids(rig, "--as-of", 2, "--filter", "topic:cli") == ids(rig, "--filter", "topic:cli")
    assert "only as last read" in refusal(rig, "export", "--as-of", 2, "--watched")
    assert "no repository is watched" in refusal(rig, "export", "--watched")


def test_details_follow_the_plain_columns_and_the_watch_list_needs_no_crawl(rig):
    first, second, third = watched = rig.world.top(1_900)[::900]
    first.description, first.topics, first.license = 'One\rtwo\r\n"3", \U0001f469\u200d\U0001f4bb', ("a", "b"), "MIT"
    second.description = "lone\rreturn"
    rig.watch(third, first, second)
    rig.sync()
    plain, rows = exported(rig, "--watched"), exported(rig, "--watched", "--details")
    assert [(row["rank"], row["name"]) for row in plain] == [(str(n), r.name) for n, r in enumerate(watched, 1)]
    assert [{column: row[column] for column in plain[0]} for row in rows] == plain
    assert list(rows[0])[:12] == [*list(plain[0])[:11], "description"]
    assert [row["description"] for row in rows[:2]] == [first.description, second.description]
    assert json.loads(rows[0]["topics"]) == ["a", "b"]
    assert rows[0]["license"] == "MIT"
    assert rows[0]["details_read_at"][:10] == str(rig.clock.utcnow().date())
    assert ids(rig, "--watched", "--filter", f"stars:<{first.stars}") == [second.id, third.id]

    rig.cli("export", "--watched", "--details", "--filter", f"stars:{second.stars}", "--output", "list.parquet")
    rig.sync(GHCRAWL_WATCH="list.parquet")
    assert [f"{row['owner']}/{row['name']}" for row in exported(rig, "--watch", "list")] == [name_of(second)]
    (rig.folder / "list.parquet").write_text("a/b")
    assert "damaged" in rig.cli("sync", "--watch", "list.parquet").stderr


def lowest_lots(repos, size, seed):
    return sorted(repos, key=lambda repo: hashlib.sha256(f"{seed}:{repo.id}".encode()).hexdigest())[:size]


def test_a_sample_is_what_its_manifest_says_in_every_release(rig):
    rig.crawl()
    top = rig.world.top(1_200)
    assert ids(rig, "--sample", 5, "--seed", 7) == [1516, 2865, 3482, 3886, 5797]
    assert set(ids(rig, "--sample", 400, "--seed", 8)) == {repo.id for repo in lowest_lots(top, 400, 8)}
    assert ids(rig, "--sample", "1.2k") == [repo.id for repo in top]

    frame = [repo for repo in top if not repo.archived]
    strata = {
        "language": lambda repo: repo.language or "(none)",
        "stars": lambda repo: "1000..9999" if repo.stars >= 1_000 else "100..999",
    }
    for by, stratum in strata.items():
        rig.cli("export", "--sample", 100, "--seed", 7, "--strata", by, "--filter", "archived:false")
        manifest, sizes = json.loads((rig.folder / "top.csv.manifest.json").read_text()), Counter(map(stratum, frame))
        sample, drawn = manifest["sample"], {row[0] for row in rig.exported()}
        assert manifest["filter"] == "archived:false"
        assert manifest["rows"] == 100
        assert len(drawn) == 100
        assert sample["seed"] == 7
        assert sample["frame_size"] == len(frame)
        assert "SHA-256" in sample["method"]
        assert {name: part["frame_size"] for name, part in sample["allocation"].items()} == sizes
        for name, part in sample["allocation"].items():
            members = [repo for repo in frame if stratum(repo) == name]
            assert abs(part["size"] - 100 * len(members) / len(frame)) < 1
            assert {repo.node_id for repo in lowest_lots(members, part["size"], 7)} <= drawn

    assert "cannot draw 2,000 from 1,200" in refusal(rig, "export", "--sample", "2k")
    assert all("such as 400" in refusal(rig, "export", "--sample", size) for size in ("0", "-3", "10%", ""))
    assert "belong to a sample" in refusal(rig, "export", "--seed", 7)


def test_all_is_the_whole_population(rig):
    done = rig.cli("crawl", "--target", " ALL", "--query", "language:rust", "--output", "rust.xlsx")
    assert done.exit_code == 0
    assert "The whole population was read" in done.stdout
    assert ids(rig, "--query", "language:rust") == [repo.id for repo in rig.world.top(2_000, "Rust")]
    assert "000,000" not in done.output + rig.cli("status").output + rig.cli("plan", "--target", "all").output


def test_a_turkish_locale_changes_no_answer(rig, server):
    name = f"turkish_{rig.database.address.name}"
    with closing(Database(server)) as admin:
        create = f"create database {name} template template0 locale_provider icu icu_locale 'tr-TR'"
        admin.transact(lambda connection: connection.exec_driver_sql("commit") and connection.exec_driver_sql(create))
    rig.use(replace(server, name=name))
    assert rig.sql("select lower('I') <> 'i'") == [(True,)]
    (repo,) = rig.world.top(1)
    repo.owner, repo.name, repo.license = "IBM", "Items", "MIT"
    rig.crawl(GHCRAWL_TARGET=3, GHCRAWL_DETAILS=True)
    assert ids(rig, "--filter", "org:IBM license:mit") == [repo.id]
    assert rig.json("history", "ibm/items")["database_id"] == repo.id


def test_a_licence_filter_knows_the_families_and_other(rig):
    licenses = ["NOASSERTION", None, "GPL-2.0", "LGPL-2.1", "AGPL-3.0", "BSD-3-Clause", "CC0-1.0", "MIT-0"]
    for repo, spdx_id in zip(rig.world.top(len(licenses)), licenses, strict=True):
        repo.license = spdx_id
    rig.crawl(GHCRAWL_TARGET=len(licenses), GHCRAWL_DETAILS=True)

    def chosen(typed):
        return [row["license"] or None for row in exported(rig, "--details", "--filter", typed)]

    assert chosen("license:other") == ["NOASSERTION"]
    assert chosen("license:noassertion") == ["NOASSERTION"]
    assert chosen("-license:other") == licenses[1:]
    assert chosen("license:gpl") == ["GPL-2.0"]
    assert chosen("license:lgpl") == ["LGPL-2.1"]
    assert chosen("license:agpl") == ["AGPL-3.0"]
    assert chosen("license:bsd") == ["BSD-3-Clause"]
    assert chosen("license:cc") == ["CC0-1.0"]
    assert chosen("license:mit") == []


def test_a_negated_range_chooses_the_rows_outside_it(rig):
    rig.crawl(GHCRAWL_TARGET=4, GHCRAWL_DETAILS=True)
    first, second, third, fourth = rig.world.top(4)
    assert ids(rig, "--filter", f"-size:{second.id}..{third.id}") == [first.id, fourth.id]
