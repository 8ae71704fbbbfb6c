-- Each plan's example runs: up to 12 that fail and 8 that do not. Runs are dealt in turn from each
-- distinct way of ending, so a rare failure is shown before a second copy of a common one.
WITH described AS (
    SELECT plan, run_id, outcome = 'fail' AS failing, origin = 'ingest' AS ingested,
        hash(outcome, status, line, regexp_extract(_cause(error), '^(\S+\s*){0,4}'), _cause(feedback),
            list_sort(list_distinct(list_transform(json_extract(mismatches, '$[*]'),
                lambda m: (m->>'on') || (m->>'kind') || _path('.' || (m->>'path'))))),
            CASE WHEN outcome <> 'fail' THEN lines END) AS ending,
        hash(lines, regexp_replace(left(concat(expected->'output', output), 120), '\d+', '', 'g')) AS detail
    FROM _evidence WHERE outcome <> 'unmeasurable' AND plan IN (FROM wanted)
), varied AS (
    SELECT *, count(*) OVER (PARTITION BY plan, ending) AS alike,
        row_number() OVER (PARTITION BY plan, ending, detail ORDER BY ingested, hash(run_id)) AS copy
    FROM described
), dealt AS (
    SELECT *, row_number() OVER (PARTITION BY plan, ending ORDER BY copy, ingested, hash(run_id)) AS turn
    FROM varied
), chosen AS (
    SELECT run_id, failing, CASE turn WHEN 1 THEN alike ELSE 0 END AS alike,
        row_number() OVER (PARTITION BY plan, failing ORDER BY turn, alike DESC, run_id) AS place
    FROM dealt QUALIFY place <= CASE WHEN failing THEN 12 ELSE 8 END
)
SELECT plan, run_id, variant, status, outcome, greatest(alike, 1) AS alike, alike > 0 AS first, input,
    expected, output, error, line, feedback, effects, mismatches, branches
FROM chosen JOIN _evidence USING (run_id) ORDER BY plan, failing DESC, place;
