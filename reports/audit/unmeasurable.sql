-- Current runs that say nothing of their plan, by cause.
SELECT plan, error AS cause, count(*) AS runs, min(run_id) AS example
FROM runs
WHERE current AND outcome = 'unmeasurable'
GROUP BY plan, error
ORDER BY count(*) DESC, plan, error
