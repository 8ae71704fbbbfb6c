-- Evidence is all that a report, a request or the choice of plans may draw on: the seen runs of
-- each plan's current version. Every finding starts from this view, so nothing unseen gets in.
CREATE OR REPLACE VIEW _evidence AS
-- What a trace calls `expected` is its output alone.
SELECT * REPLACE (CASE WHEN origin = 'ingest' AND expected IS NOT NULL
    THEN json_object('output', expected) ELSE expected END AS expected)
FROM _all_runs WHERE split = 'seen' AND current AND origin <> 'probe';

-- Accuracy counts only labelled runs, and completion only the others.
CREATE OR REPLACE VIEW plan_reports AS
SELECT
    plan,
    any_value(p.version) AS version,
    count(run_id) AS runs,
    count(*) FILTER (outcome = 'pass') AS passed,
    count(*) FILTER (outcome = 'fail') AS failed,
    count(*) FILTER (outcome = 'unknown') AS unknown,
    count(*) FILTER (outcome = 'unmeasurable') AS unmeasurable,
    count(*) FILTER (labelled AND outcome IN ('pass', 'fail')) AS labelled,
    avg((outcome = 'pass')::INT) FILTER (labelled AND outcome IN ('pass', 'fail')) AS pass_rate,
    avg((status = 'completed')::INT) FILTER (outcome <> 'unmeasurable') AS completion_rate,
    count(*) FILTER (status = 'crashed' AND outcome <> 'unmeasurable') AS crashed,
    count(*) FILTER (status = 'assumption_failed') AS assumption_failed,
    count(*) FILTER (status = 'over_limit') AS over_limit,
    count(*) FILTER (status = 'invalid') AS invalid,
    count(*) FILTER (origin = 'ingest') AS ingested
FROM _plans p FULL JOIN _evidence USING (plan)
GROUP BY plan;
