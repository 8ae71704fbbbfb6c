-- Tools ranked by the time spent in them in current runs, with the slowest call's run.
SELECT
    tool,
    count(*) AS calls,
    round(median(c.duration_ms), 1) AS median_ms,
    round(quantile_disc(c.duration_ms, 0.95), 1) AS p95_ms,
    round(max(c.duration_ms), 1) AS max_ms,
    round(sum(c.duration_ms), 1) AS total_ms,
    arg_max(run_id, c.duration_ms) AS slowest_run
FROM calls c JOIN runs r USING (run_id)
WHERE r.current AND c.duration_ms IS NOT NULL
GROUP BY tool
ORDER BY total_ms DESC, tool
