-- The asserts that stopped current runs, apart from stops that a variant expected.
SELECT plan, line, error AS assumption, count(*) AS runs, min(run_id) AS example
FROM runs
WHERE current AND status = 'assumption_failed' AND outcome <> 'pass'
GROUP BY plan, line, error
ORDER BY count(*) DESC, plan, line, error
