-- Each plan's example runs: up to 12 that fail and 8 that do not. Runs are dealt in turn from each
-- distinct way of ending, so a rare failure is shown before a second copy of a common one.
WITH faults AS (
    SELECT run_id, bit_xor(DISTINCT hash(tool, cause)) AS fault
    FROM (SELECT run_id, tool, cause FROM _error_hits UNION ALL SELECT run_id, NULL, cause FROM _mismatch_hits)
    GROUP BY run_id
), described AS (
    SELECT plan, run_id, outcome = 'fail' AS failing, origin = 'ingest' AS ingested,
        hash(outcome, status, line, fault, _cause(feedback), CASE WHEN outcome <> 'fail' THEN lines END) AS ending,
        hash(lines, regexp_replace(left(concat(expected->'output', output), 120), '\d+', '', 'g')) AS detail
    FROM (SELECT * EXCLUDE (fault) FROM _evidence) LEFT JOIN faults USING (run_id) WHERE outcome <> 'unmeasurable'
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
