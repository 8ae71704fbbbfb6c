-- What each plan's last revision cost, per variant that it fixed in the last comparison.
-- A revision that was not accepted fixed nothing. Where a price is unknown, the cost is null.
WITH spent AS (
    SELECT
        r.plan, r.decision, r.base, r.version,
        count(*) AS calls,
        sum(m.input_tokens + m.output_tokens) AS tokens,
        CASE WHEN count(m.cost) = count(*) THEN sum(m.cost) END AS cost
    FROM (SELECT *, unnest(call_ids) AS call_id FROM revisions WHERE latest) r
    JOIN model_calls m USING (call_id)
    GROUP BY r.plan, r.decision, r.base, r.version
), gained AS (
    SELECT plan, before_version AS base, after_version AS version, count(*) AS fixed
    FROM comparisons
    WHERE change = 'fixed'
    GROUP BY ALL
)
SELECT
    s.plan, decision, calls, tokens,
    round(s.cost, 6) AS cost,
    coalesce(g.fixed, 0) AS fixed,
    round(s.cost / g.fixed, 6) AS cost_per_fix
FROM spent s
LEFT JOIN gained g
    ON (g.plan, g.base, g.version) = (s.plan, s.base, s.version) AND decision = 'accepted'
ORDER BY cost_per_fix DESC NULLS FIRST, s.plan
