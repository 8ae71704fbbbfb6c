-- `rank` orders a plan's findings: causes before symptoms, and then by the failing runs affected.
CREATE OR REPLACE VIEW findings WITH (defer_binding) AS
SELECT plan, line::INT AS line, kind, tool, message, runs, failing, examples,
    row_number() OVER (PARTITION BY plan ORDER BY
        CASE WHEN kind IN ('invalid', 'unknown_tool', 'unknown_argument') THEN 0
            WHEN kind = 'never_taken' THEN 3 WHEN failing = 0 AND kind <> 'unknown_key' THEN 2 ELSE 1 END,
        -- A contrast only describes the runs that another finding explains.
        failing / CASE WHEN kind IN ('branch', 'feature') THEN 2 ELSE 1 END DESC,
        kind <> 'error', line, message, examples) AS rank
FROM (
    FROM _run_findings UNION ALL BY NAME FROM _static_findings
    UNION ALL BY NAME FROM _branch_findings UNION ALL BY NAME FROM _feature_findings);

-- Each `assert` of a plan or of its preconditions, and in how many seen runs it held.
CREATE OR REPLACE VIEW assumptions WITH (defer_binding) AS
WITH checked AS (
    SELECT plan, CASE kind WHEN 'assert' THEN 'plan' ELSE 'preconditions' END AS owner, line,
        test AS name, count(*) FILTER (times_false = 0) AS held, count(*) FILTER (times_false > 0) AS failed
    FROM _branches WHERE kind IN ('assert', 'precondition') GROUP BY ALL
), stated AS (
    SELECT plan, 'plan' AS owner, (a->>0)::INT AS line, a->>1 AS name
    FROM _outlines, unnest(outline->'$.assumptions[*]') AS t(a)
)
SELECT plan, owner, coalesce(stated.line, checked.line) AS line, name,
    coalesce(sum(held), 0)::BIGINT AS held, coalesce(sum(failed), 0)::BIGINT AS failed
FROM stated FULL JOIN checked USING (plan, owner, name) GROUP BY ALL;

-- A plan is stale when a precondition fails where no variant expected that, or when a tool that it
-- calls has changed its schema since the version was accepted or, failing that, first ran.
CREATE OR REPLACE VIEW stale_plans WITH (defer_binding) AS
WITH baselines AS (
    SELECT plan, coalesce(
        (SELECT max(environment) FROM _revisions v
            WHERE v.plan = p.plan AND v.version = p.version AND decision = 'accepted'),
        (SELECT min(environment) FROM _all_runs r
            WHERE r.plan = p.plan AND r.version = p.version AND split = 'seen')
    ) AS environment
    FROM _plans p
)
SELECT DISTINCT plan, tool || CASE WHEN new.tool IS NULL THEN ' is gone' ELSE ' has changed its schema' END AS reason
FROM _mentions JOIN baselines USING (plan) JOIN _catalogues old USING (tool, environment)
LEFT JOIN (FROM _catalogues WHERE latest) new USING (tool)
WHERE concat(old.parameters, old.declared) <> concat(new.parameters, new.declared)
UNION ALL
SELECT plan, format('the precondition {} failed in {} run(s)', to_json(test), count(*))
FROM _branches WHERE kind = 'precondition' AND times_false > 0 AND outcome <> 'pass' GROUP BY plan, test;
