-- Standing revisions that were rejected, invalid or flagged, and why.
SELECT plan, decision, fixed, broken, flags, detail
FROM revisions
WHERE latest AND (decision IN ('rejected', 'invalid') OR len(flags) > 0)
ORDER BY decision, plan
