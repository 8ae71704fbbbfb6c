-- Plans ranked by their failing seen runs, with the weightiest finding.
SELECT plan, failed, r.runs, unmeasurable, f.finding
FROM plan_reports r
LEFT JOIN (
    SELECT plan, arg_min(message, rank) AS finding
    FROM findings WHERE failing > 0 GROUP BY plan
) f USING (plan)
WHERE failed > 0
ORDER BY failed DESC, plan
