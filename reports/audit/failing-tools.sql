-- Tools ranked by their errors in current runs, with the commonest error.
SELECT
    tool,
    count(*) AS calls,
    count(c.error) AS errors,
    round(count(c.error) / count(*), 3) AS error_rate,
    count(DISTINCT plan) FILTER (c.error IS NOT NULL) AS plans,
    mode(c.error ORDER BY c.error) AS commonest
FROM calls c JOIN runs r USING (run_id)
WHERE r.current
GROUP BY tool
HAVING errors > 0
ORDER BY errors DESC, tool
