-- Every value that seen runs hold under a private key, so that it can be redacted wherever else it
-- turns up: in an error, in prose, or as a branch's operand.
WITH seen AS (FROM _all_runs WHERE split = 'seen'),
documents AS (
    SELECT unnest([input, expected, output, effects]) AS document FROM seen
    UNION ALL SELECT unnest([args, result]) FROM _calls SEMI JOIN seen USING (run_id)
)
SELECT DISTINCT n.atom->>'$' AS value, regexp_matches(n.fullkey, $secret) AS secret
FROM (SELECT DISTINCT document FROM documents WHERE regexp_matches(document, $key)), json_tree(document) n
WHERE n.type NOT IN ('OBJECT', 'ARRAY', 'NULL', 'BOOLEAN') AND regexp_matches(n.fullkey, $path)
ORDER BY ALL;
