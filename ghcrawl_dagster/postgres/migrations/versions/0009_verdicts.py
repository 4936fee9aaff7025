"""A crawl's verdict, and the figures behind it, are stored with the crawl."""

from alembic import op

revision = "0009"
down_revision = "0008"

_SQL = """
alter table crawls add verdict text, add proof jsonb;

create temporary table undecided as
select a.crawl_id, r.star_count, coalesce(f.owner, r.owner) || '/' || coalesce(f.name, r.name) as name
from crawl_absences a join crawls c on c.id = a.crawl_id join repositories r using (database_id)
left join former_details f
    on f.database_id = r.database_id and f.held_in <= c.finished_in and c.finished_in < f.replaced_in
where outcome = 'undecided';

create temporary table spots as
select crawl_id, min_stars, max_stars, size - (
    select count(*) from undecided u where u.crawl_id = s.crawl_id and star_count between min_stars and max_stars
) as size
from (
    select crawl_id, min_stars, max_stars, unreadable from crawl_ranges where unreadable > 0
    union all
    select b.crawl_id, min(min_stars), max(max_stars), b.size from (
        select crawl_id, first_range, last_range, unreadable + (
            select coalesce(sum(size), 0) from crawl_gaps g
            where g.crawl_id = n.crawl_id and range_number between first_range and last_range
        ) as size from crawl_recounts n
    ) b join crawl_ranges r on r.crawl_id = b.crawl_id and number between first_range and last_range
    where b.size > 0 group by b.crawl_id, b.last_range, b.size
) s (crawl_id, min_stars, max_stars, size);

update crawls c set proof = (
    select jsonb_build_object(
        'ranges', count(*), 'ranges_done', count(read_at),
        'planned', coalesce(sum(planned), 0), 'counted', coalesce(sum(counted), 0),
        'unreadable', coalesce(sum(unreadable), 0)
            + (select coalesce(sum(unreadable), 0) from crawl_recounts where crawl_id = c.id),
        'gaps', array(
            select jsonb_build_object('search', search, 'size', size) from crawl_gaps
            where crawl_id = c.id order by size desc, search
        ),
        'blind_spots', array(select to_jsonb(s) - 'crawl_id' from spots s where crawl_id = c.id and size > 0),
        'missing_names', array(select name from undecided where crawl_id = c.id order by star_count desc limit 1000)
    ) from crawl_ranges where crawl_id = c.id
) where state in ('finished', 'failed');

update crawls set verdict = case
    when state = 'failed' then 'failed'
    when undecided > 0 or proof -> 'unreadable' <> '0' or proof -> 'gaps' <> '[]' then 'within limits'
    else 'complete'
end where proof is not null;

drop table undecided, spots;
"""


def upgrade() -> None:
    op.execute(_SQL)
