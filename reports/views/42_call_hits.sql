-- What went on among a run's calls. Each of these may be harmless, so `_run_findings` weighs it
-- against how the runs ended.

CREATE OR REPLACE VIEW _swallowed_hits WITH (defer_binding) AS
WITH rates AS (
    SELECT plan, tool, format('; {} of its {} calls of this tool failed', count(error), count(*)) AS rate
    FROM _evidence_calls GROUP BY plan, tool HAVING count(error) > 1
)
SELECT plan, run_id, outcome, line, tool, 'swallowed_error' AS kind, cause,
    format('{} failed with {}, and the plan carried on{}', tool, _clip(to_json(error), 300), coalesce(rate, '')) AS message
FROM (SELECT run_id, seq, cause FROM _failed_calls WHERE current AND status = 'completed' AND NOT cured)
JOIN (FROM _evidence_calls WHERE error IS NOT NULL) USING (run_id, seq) LEFT JOIN rates USING (plan, tool)
UNION ALL BY NAME
SELECT plan, run_id, outcome, line, 'swallowed_error' AS kind, _cause(when_true->>'error') AS cause,
    format('`{}` caught {}', test, when_true->>'error') AS message
FROM _branches WHERE kind = 'except' AND NOT starts_with(when_true->>'error', 'RuntimeError');

CREATE OR REPLACE VIEW _duplicate_hits WITH (defer_binding) AS
SELECT plan, run_id, outcome, tool, max(line) AS line, 'duplicate_write' AS kind,
    format('{} was called {} times with the same arguments, {}', tool, count(*), _clip(args, 200)) AS message
FROM _evidence_calls SEMI JOIN _writers USING (plan, tool)
WHERE error IS NULL GROUP BY plan, run_id, outcome, tool, args
-- Some writes leave the same state however often they are made.
HAVING count(*) > 1 AND NOT regexp_matches(tool, '(^|[._-])(?i:update|set|put|delete|remove|cancel)($|[^a-z])');

-- Where a tool's results show that there may be more: in a list's length, a flag or a cursor.
CREATE OR REPLACE VIEW _page_signs WITH (defer_binding) AS
SELECT tool, path, items, 'length' AS sort FROM _page_limits
UNION
SELECT tool, path, NULL, CASE WHEN regexp_matches(path, '(?i)(more|has_?next|truncated)[^.]*$') THEN 'flag' ELSE 'cursor' END
FROM (SELECT DISTINCT tool, path FROM _current_nodes) WHERE _plain(path)
    AND regexp_matches(path, '(?i)\."?(next(_?(page|cursor|token|offset|link|url|marker|records)\w*)?|continuation\w*'
        '|cursor|page_?token|(has_?)?more(_?results)?|has_?next\w*|(is_?)?truncated)"?$');

-- The plan's last call of a tool came back full, or said that there is more.
CREATE OR REPLACE VIEW _page_hits WITH (defer_binding) AS
WITH last AS (
    SELECT run_id, tool, max(seq) AS seq FROM _evidence_calls SEMI JOIN _page_signs USING (tool) GROUP BY ALL
), read AS (
    SELECT plan, run_id, outcome, tool, line, seq, sort, path, items,
        CASE WHEN sort <> 'length' THEN json_extract_string(result, path) END AS value,
        CASE sort WHEN 'length' THEN json_array_length(result, path) = items
            ELSE coalesce(value NOT IN ('', 'false', 'null', '0'), false) END AS more,
        sort <> 'length' AND json_exists(result, path) AS stated
    FROM _evidence_calls SEMI JOIN last USING (run_id, tool, seq) JOIN _page_signs USING (tool) WHERE error IS NULL
    -- A flag overrules a cursor, which some tools always give, and either overrules a full page.
    QUALIFY rank() OVER (PARTITION BY run_id, tool ORDER BY stated DESC, stated AND sort = 'flag' DESC) = 1
), full_pages AS (FROM read WHERE more)
SELECT plan, run_id, outcome, tool, line, 'page_limit' AS kind,
    format('{} came back with {}, and the plan did not ask for more', tool, min(CASE sort
        WHEN 'length' THEN format('exactly {} items, the most that it ever gives', items)
        ELSE path[3:] || ' set' END)) AS message
-- A cursor may only echo the call's own, or have been followed through another tool.
FROM full_pages p ANTI JOIN (SELECT run_id, seq, tool, unnest(args->>'$.*') AS value
    FROM _evidence_calls SEMI JOIN full_pages USING (run_id)) a
    ON a.run_id = p.run_id AND a.value = p.value AND a.seq >= p.seq AND sort = 'cursor' AND length(p.value) > 3
GROUP BY plan, run_id, outcome, tool, line;

-- Where nothing came from. Either every call that a run made at one line gave nothing, or gave a
-- message where the tool mostly gives data; or, before a crash on a None or an empty list, a result
-- had one inside it. A tool that never gives more than null, "" or {} is only saying that it is done.
CREATE OR REPLACE VIEW _empty_hits WITH (defer_binding) AS
WITH habits AS (
    SELECT tool, bool_or(result::VARCHAR NOT IN ('null', '{}', '""')) AS answers,
        sum(weight) FILTER (left(result, 1) IN ('[', '{')) > sum(weight) / 2 AS gives_data
    FROM _samples WHERE NOT past GROUP BY tool
), empties AS MATERIALIZED (
    SELECT run_id, tool, seq, coalesce(result::VARCHAR, 'null') AS text FROM _calls JOIN habits USING (tool)
    WHERE error IS NULL AND answers
        AND (text IN ('null', '[]', '{}', '""') OR gives_data AND starts_with(text, '"') AND length(text) <= 200)
), calls AS (
    SELECT plan, run_id, outcome, tool, line, seq, args, text, text IS NOT NULL AS empty
    FROM _evidence_calls SEMI JOIN empties USING (run_id, tool) LEFT JOIN empties USING (run_id, tool, seq)
    SEMI JOIN (FROM _sides WHERE bad > 0) USING (plan) WHERE error IS NULL
), crashes AS (
    SELECT run_id, CASE WHEN contains(error, 'NoneType') THEN 'null' ELSE '[]' END AS nothing FROM _evidence
    WHERE outcome = 'fail' AND regexp_matches(error, 'NoneType|IndexError|empty|StopIteration|ZeroDivision')
), holes AS (
    SELECT plan, run_id, outcome, tool, line, nothing, list_sort(list_distinct(regexp_extract_all(result,
            '"([^"]{1,60})":\s?' || replace(nothing, '[', '\['), 1)))[:4] AS keys,
        list_intersect(keys, json_keys(result)) AS outer_keys
    FROM _evidence_calls JOIN crashes USING (run_id) WHERE len(keys) > 0
    QUALIFY seq = max(seq) OVER (PARTITION BY run_id)
)
SELECT plan, run_id, outcome, tool, line, 'empty_result' AS kind, '' AS cause,
    format('{} returned {} for {}', tool, arg_min(text, seq),
        arg_min(_clip(coalesce(args, '{}'), 160), seq)) AS message, min(seq) AS seq,
    -- A run that went on to make as many writes as were expected, or that a comparison of amounts
    -- turned away, did not stop for want of data.
    CASE WHEN bool_and(went_on) OR bool_or(measured) THEN 0.95 END AS strength
FROM calls
LEFT JOIN (SELECT run_id, bool_and(made = wanted) AS went_on FROM _call_counts GROUP BY run_id) USING (run_id)
LEFT JOIN (SELECT run_id, measured FROM _deciding_hits) USING (run_id)
GROUP BY plan, run_id, outcome, tool, line HAVING bool_and(empty)
UNION ALL
SELECT plan, run_id, outcome, tool, line, 'empty_result', 'inside',
    format('before the crash, {} returned {} at {}', tool, nothing, array_to_string(list_transform(keys,
        lambda key: CASE WHEN key IN outer_keys THEN 'result.' ELSE 'result.….' END || key), ', ')), NULL, NULL
FROM holes;
