-- Findings that set a plan's failing runs against its other runs.

CREATE OR REPLACE VIEW _sides WITH (defer_binding) AS
SELECT plan, count(*) FILTER (outcome = 'fail') AS bad, count(*) FILTER (outcome <> 'fail') AS good,
    count(*) FILTER (outcome = 'fail' AND lines IS NOT NULL) AS traced_bad,
    count(*) FILTER (outcome <> 'fail' AND lines IS NOT NULL) AS traced_good
FROM _evidence WHERE outcome <> 'unmeasurable' GROUP BY plan;

CREATE OR REPLACE MACRO _operands(operands) AS coalesce(' with ' || nullif(array_to_string(
    list_transform(map_entries(operands::MAP(VARCHAR, VARCHAR)), lambda e: e.key || ' = ' || e.value),
    ', '), ''), '');

CREATE OR REPLACE VIEW _branch_findings WITH (defer_binding) AS
WITH ways AS (
    SELECT plan, line, test, way, count(*) AS runs, count(*) FILTER (outcome = 'fail') AS failing,
        count(*) FILTER (status = 'completed') AS completed,
        min_by(run_id, (outcome <> 'fail', run_id), 3) AS examples,
        arg_min(operands, (outcome <> 'fail', run_id)) AS operands,
        arg_min(operands, (outcome = 'fail', run_id)) AS good_operands
    FROM _branches, (VALUES (true, times_true, when_true), (false, times_false, when_false)) AS v(way, times, operands)
    WHERE kind = 'if' AND times > 0 AND outcome <> 'unmeasurable' GROUP BY ALL
), paired AS (
    SELECT w.*, o.runs AS other_runs, o.good_operands AS other_operands, traced_bad, traced_good,
        w.failing / traced_bad - (w.runs - w.failing) / traced_good AS gap
    FROM ways w JOIN _sides USING (plan)
    LEFT JOIN ways o ON (o.plan, o.line, o.test) = (w.plan, w.line, w.test) AND o.way <> w.way
)
SELECT plan, line, 'branch' AS kind, runs, failing, examples,
    format('`{}` was {} in {} of {} failing runs and {} of {} others; in a failing run{}; {} in another{}',
        _clip(test, 160), way, failing, traced_bad, runs - failing, traced_good, _operands(operands),
        NOT way, _operands(other_operands)) AS message
FROM paired WHERE traced_bad > 0 AND traced_good > 0 AND other_runs > 0
    AND (gap >= 0.4 OR gap > 0 AND failing = traced_bad)
QUALIFY row_number() OVER (PARTITION BY plan ORDER BY gap DESC, line, test) <= 2
UNION ALL
SELECT plan, line, 'never_taken', runs, failing, examples,
    format('`{}` was never {}; it was {}{}', _clip(test, 160), NOT way, way, _operands(operands))
-- A run that was cut short might have gone the other way later.
FROM paired WHERE other_runs IS NULL AND 2 * completed > runs;

-- Features of the input or of a result that only failing runs have. Results are compared on up to
-- 20 runs of each side. A feature counts only if chance would rarely part the runs so cleanly.
CREATE OR REPLACE VIEW _feature_findings WITH (defer_binding) AS
WITH runs AS (
    SELECT plan, run_id, outcome = 'fail' AS bad, input
    FROM _evidence SEMI JOIN (FROM _sides WHERE bad > 0 AND good > 0) USING (plan)
    WHERE outcome <> 'unmeasurable'
), sampled AS (
    FROM runs QUALIFY row_number() OVER (PARTITION BY plan, bad ORDER BY hash(run_id)) <= 20
), sizes AS (
    SELECT plan, false AS sample, count(*) FILTER (bad) AS bads, count(*) FILTER (NOT bad) AS goods FROM runs GROUP BY plan
    UNION ALL SELECT plan, true, count(*) FILTER (bad), count(*) FILTER (NOT bad) FROM sampled GROUP BY plan
), features AS (
    SELECT plan, run_id, bad, false AS sample, NULL AS tool, NULL::INT AS line, 'input' || n.fullkey[2:] AS name, n.value
    FROM runs, json_each(input) n
    UNION ALL
    SELECT plan, run_id, bad, true, tool, line, tool || ' result' || n.fullkey[2:], n.value
    FROM (
        SELECT s.plan, run_id, bad, tool, line, result FROM sampled s JOIN _evidence_calls USING (run_id)
        WHERE NOT starts_with(result, '[') QUALIFY seq = min(seq) OVER (PARTITION BY run_id, tool)
    ), json_each(result) n
), small AS MATERIALIZED (
    SELECT * REPLACE (coalesce(value::VARCHAR, 'null') AS value), TRY_CAST(value::VARCHAR AS DOUBLE) AS number,
        hash(plan, name) AS feature
    FROM features WHERE coalesce(length(value), 0) <= 80
), ranges AS (
    SELECT feature, min(number) AS low, max(number) AS high FROM small WHERE bad GROUP BY ALL HAVING low < high
), parting AS (
    -- Few features part the runs, so they are found by hash before anything is said about them.
    SELECT feature, hash(value) AS chosen FROM small GROUP BY ALL HAVING bool_and(bad) AND count(*) >= 2
    UNION ALL
    SELECT feature, NULL FROM small JOIN ranges USING (feature) WHERE NOT bad AND number IS NOT NULL
    GROUP BY feature HAVING NOT bool_or(number BETWEEN low AND high)
), candidates AS (
    SELECT plan, sample, tool, min(line) AS line, count(*) AS failing, min(run_id, 3) AS examples,
        p.chosen IS NULL AS ranged, name || CASE WHEN ranged
            THEN format(' is from {} to {}', arg_min(value, (number, value)), arg_max(value, (number, value)))
            ELSE ' is ' || min(value) END AS sign
    FROM small JOIN parting p USING (feature)
    WHERE bad AND coalesce(p.chosen = hash(value), number IS NOT NULL) GROUP BY plan, sample, tool, name, p.chosen
)
SELECT plan, line, 'feature' AS kind, tool, failing AS runs, failing, examples,
    format('{} in {} of {} failing runs and none of {} others{}', sign, failing, bads, goods,
        CASE WHEN sample AND 20 IN (bads, goods) THEN ' (a sample)' ELSE '' END) AS message
FROM candidates JOIN sizes USING (plan, sample)
WHERE failing >= 2 AND 4 * failing >= bads
    AND lgamma(bads + 1) - lgamma(bads - failing + 1)
        - lgamma(bads + goods + 1) + lgamma(bads + goods - failing + 1) <= ln(0.101)
QUALIFY row_number() OVER (PARTITION BY plan ORDER BY failing / bads DESC, ranged, sign) <= 2;
