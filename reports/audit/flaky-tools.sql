-- Tools that both failed and worked on the same arguments, and how often a retry cured it.
WITH tries AS (
    SELECT
        tool,
        c.error,
        bool_or(c.error IS NULL) OVER (PARTITION BY tool, args) AS ever_worked,
        max(seq) FILTER (c.error IS NULL) OVER (PARTITION BY run_id, tool, args) > seq AS cured
    FROM calls c JOIN runs r USING (run_id)
    WHERE r.current
)
SELECT
    tool,
    count(*) AS errors,
    count(*) FILTER (cured) AS cured_by_retry,
    mode(error ORDER BY error) AS commonest
FROM tries
WHERE error IS NOT NULL AND ever_worked
GROUP BY tool
ORDER BY errors DESC, tool
