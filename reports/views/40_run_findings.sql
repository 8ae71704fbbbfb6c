-- Findings come from "hits": a row for each run that shows something. Hits with the same plan,
-- line, kind, tool and cause make one finding, worded by its first failing run.

CREATE OR REPLACE VIEW _branches WITH (defer_binding) AS
SELECT plan, run_id, outcome, status, unnest(from_json(branches, '[{"line": "INT", "kind": "VARCHAR",
    "test": "VARCHAR", "times_true": "BIGINT", "times_false": "BIGINT", "when_true": "JSON",
    "when_false": "JSON"}]'), recursive := true)
FROM _evidence;

-- An ingested call has no line, unless the plan mentions its tool only once.
CREATE OR REPLACE VIEW _only_mentions WITH (defer_binding) AS
SELECT plan, tool, min(line) AS line FROM _mentions GROUP BY ALL HAVING count(*) = 1;

CREATE OR REPLACE VIEW _evidence_calls WITH (defer_binding) AS
SELECT r.plan, r.status, r.outcome, c.* REPLACE (coalesce(c.line, m.line) AS line)
FROM _calls c JOIN _evidence r USING (run_id)
LEFT JOIN _only_mentions m ON m.plan = r.plan AND m.tool = c.tool
WHERE r.outcome <> 'unmeasurable';

CREATE OR REPLACE VIEW _error_hits WITH (defer_binding) AS
SELECT r.plan, r.run_id, r.outcome, coalesce(r.line, c.line) AS line, c.tool,
    -- Where the plan's own line failed, the first words are enough to tell causes apart.
    coalesce(_call_cause(c.error, c.args), regexp_extract(_call_cause(r.error, r.input),
        CASE WHEN r.line IS NULL THEN '.*' ELSE '^(\S+\s*){0,4}' END)) AS cause,
    CASE WHEN r.outcome = 'unmeasurable' THEN 'unmeasurable' WHEN r.status = 'crashed' THEN 'error'
        ELSE r.status END AS kind, _clip(r.error, 400) AS message
FROM _evidence r LEFT JOIN (
    SELECT run_id, arg_max({'tool': tool, 'line': line, 'error': error, 'args': args}, seq) AS c
    FROM _evidence_calls WHERE error IS NOT NULL GROUP BY run_id
) f ON f.run_id = r.run_id AND contains(r.error, c.error)
WHERE r.error IS NOT NULL AND r.outcome <> 'pass';

CREATE OR REPLACE VIEW _feedback_hits WITH (defer_binding) AS
SELECT plan, run_id, outcome, 'feedback' AS kind, _cause(feedback) AS cause,
    _clip(feedback, 400) AS message
FROM _evidence WHERE feedback <> '';

CREATE OR REPLACE VIEW _mismatch_hits WITH (defer_binding) AS
WITH failed AS (
    -- Nobody has compared an ingested run with what its trace says was expected.
    SELECT * REPLACE (coalesce(mismatches, json_array(
        {'on': 'output', 'kind': 'wrong', 'path': '', 'expected': expected->'output', 'actual': output})) AS mismatches)
    FROM _evidence WHERE outcome = 'fail' AND (json_array_length(mismatches) > 0
        OR origin = 'ingest' AND (expected->'output') <> coalesce(output, 'null'))
),
-- Effects are laid at the call of an expected tool, and output at the last `return` that ran.
writes AS (
    SELECT run_id, arg_min(line, seq) AS line, arg_min(tool, seq) AS tool
    FROM _evidence_calls JOIN (SELECT run_id, expected FROM failed) USING (run_id)
    WHERE list_contains(expected->>'$.effects[*].tool', tool) GROUP BY run_id
),
found AS (
    SELECT plan, run_id, outcome, w.line AS write_line, w.tool AS write_tool, m->>'on' AS aspect,
        m->>'kind' AS how, _path('.' || (m->>'path'))[2:] AS path, m, lines
    FROM failed LEFT JOIN writes w USING (run_id), unnest(mismatches->'$[*]') AS t(m)
    WHERE how IS NOT NULL AND (status = 'completed' OR aspect = 'status')
),
-- Where the same few values are confused again and again, each confusion is a fault of its own.
labels AS (
    SELECT plan, aspect, how, path, true AS few FROM found WHERE how = 'wrong' GROUP BY ALL
    HAVING count(DISTINCT m::VARCHAR) <= least(8, count(*) / 2)
)
SELECT plan, run_id, outcome, aspect || how || path || CASE WHEN few THEN m::VARCHAR ELSE '' END AS cause,
    CASE aspect WHEN 'effects' THEN write_line WHEN 'output' THEN list_max(list_intersect(lines, exits)) END AS line,
    CASE aspect WHEN 'effects' THEN write_tool END AS tool,
    CASE aspect WHEN 'effects' THEN replace(how, 'order', 'wrong') || '_effect' ELSE 'wrong_' || aspect END AS kind,
    aspect || CASE WHEN path = '' THEN '' ELSE ' at ' || path END || ': expected '
        || CASE how WHEN 'extra' THEN 'nothing' ELSE _clip(coalesce(m->'expected', 'null'), 200) END || ', got '
        || CASE how WHEN 'missing' THEN 'nothing' ELSE _clip(coalesce(m->'actual', 'null'), 200) END AS message
FROM found LEFT JOIN labels USING (plan, aspect, how, path) LEFT JOIN (
    SELECT plan, list(n) AS exits
    FROM _outlines, unnest(string_split(source, chr(10))) WITH ORDINALITY AS t(text, n)
    WHERE regexp_matches(text, '^\s+return\b') GROUP BY plan
) USING (plan);

CREATE OR REPLACE VIEW _swallowed_hits WITH (defer_binding) AS
SELECT plan, run_id, outcome, line, tool, 'swallowed_error' AS kind, cause,
    format('{} failed with {}, and the plan carried on', tool, _clip(to_json(error), 300)) AS message
FROM (SELECT f.* REPLACE (coalesce(f.line, m.line) AS line) FROM _failed_calls f LEFT JOIN _only_mentions m USING (plan, tool))
WHERE current AND status = 'completed' AND NOT cured
UNION ALL BY NAME
SELECT plan, run_id, outcome, line, 'swallowed_error' AS kind, _cause(when_true->>'error') AS cause,
    format('`{}` caught {}', test, when_true->>'error') AS message
FROM _branches WHERE kind = 'except' AND NOT starts_with(when_true->>'error', 'RuntimeError');

-- A write is a tool that some variant expects as an effect, or whose name says that it writes.
CREATE OR REPLACE VIEW _duplicate_hits WITH (defer_binding) AS
WITH writers AS (
    SELECT tool FROM (SELECT DISTINCT tool FROM _evidence_calls) WHERE regexp_matches(tool,
        '(?i)(^|[._-])(create|send|post|add|insert|append|upload|write|reply|forward|charge|refund|pay|book)')
    UNION SELECT unnest(expected->>'$.effects[*].tool') FROM _evidence
)
SELECT plan, run_id, outcome, tool, max(line) AS line, 'duplicate_write' AS kind,
    format('{} was called {} times with the same arguments, {}', tool, count(*), _clip(args, 200)) AS message
FROM _evidence_calls SEMI JOIN writers USING (tool)
WHERE error IS NULL GROUP BY plan, run_id, outcome, tool, args HAVING count(*) > 1;

-- The plan's last call of a tool came back full, or said that there is more.
CREATE OR REPLACE VIEW _page_hits WITH (defer_binding) AS
WITH full_pages AS (
    SELECT plan, run_id, outcome, tool, line, seq, format('exactly {} items, the most that it ever gives', items) AS sign
    FROM _evidence_calls JOIN _page_limits USING (tool) WHERE json_array_length(result, path) = items
    UNION ALL
    SELECT plan, run_id, outcome, tool, line, seq, path[3:] || ' set' AS sign
    FROM _evidence_calls JOIN (
        SELECT DISTINCT tool, path FROM _current_nodes WHERE _plain(path)
            AND regexp_matches(path, '(?i)\."?(next(_?(page|cursor|token|offset|link|url|marker|records)\w*)?|continuation\w*'
                '|cursor|page_?token|(has_?)?more(_?results)?|has_?next\w*|(is_?)?truncated)"?$')
    ) USING (tool)
    WHERE json_extract_string(result, path) NOT IN ('', 'false', 'null', '0')
)
SELECT plan, run_id, outcome, tool, line, 'page_limit' AS kind,
    format('{} came back with {}, and the plan did not ask for more', tool, min(sign)) AS message
FROM full_pages JOIN (
    SELECT run_id, tool, max(seq) AS seq FROM _calls SEMI JOIN full_pages USING (run_id, tool) GROUP BY ALL
) USING (run_id, tool, seq) GROUP BY plan, run_id, outcome, tool, line;

-- Where nothing came from: a call of a failing run that returned nothing, or, before a crash on
-- a None or an empty list, the last result with one inside it.
CREATE OR REPLACE VIEW _empty_hits WITH (defer_binding) AS
WITH crashes AS (
    SELECT run_id, contains(error, 'NoneType') AS on_none FROM _evidence
    WHERE outcome = 'fail' AND regexp_matches(error, 'NoneType|IndexError|empty|StopIteration|ZeroDivision')
), last AS (
    SELECT plan, run_id, outcome, tool, line, result, on_none FROM _evidence_calls JOIN crashes USING (run_id)
    WHERE regexp_matches(result, CASE WHEN on_none THEN ':\s?null' ELSE ':\s?\[\]' END)
    QUALIFY seq = max(seq) OVER (PARTITION BY run_id)
)
SELECT plan, run_id, outcome, tool, line, 'empty_result' AS kind, '' AS cause,
    format('{} returned {} for {}', tool, coalesce(result, 'null'), _clip(coalesce(args, '{}'), 160)) AS message
FROM _evidence_calls
WHERE error IS NULL AND coalesce(result::VARCHAR, 'null') IN ('null', '[]', '{}', '""')
QUALIFY 2 * count(*) FILTER (outcome = 'fail') OVER (PARTITION BY plan, tool, line)
    > count(*) OVER (PARTITION BY plan, tool, line)
UNION ALL
SELECT plan, run_id, outcome, tool, line, 'empty_result', 'inside',
    format('before the crash, {} returned {} at {}', tool, CASE WHEN on_none THEN 'null' ELSE '[]' END,
        array_to_string(list(DISTINCT 'result' || _path(n.fullkey)[2:] ORDER BY 1)[:4], ', '))
FROM last, json_tree(result) n
WHERE CASE WHEN on_none THEN n.type = 'NULL' ELSE n.value::VARCHAR = '[]' END
GROUP BY plan, run_id, outcome, tool, line, on_none;

-- The errors worth probing with. A stored probe counts only while its error is among them.
CREATE OR REPLACE VIEW _probe_errors WITH (defer_binding) AS
FROM _tool_errors WHERE passing AND raised
QUALIFY row_number() OVER (PARTITION BY tool ORDER BY calls DESC, cause) <= 2;

CREATE OR REPLACE VIEW _probe_hits WITH (defer_binding) AS
SELECT plan, run_id, outcome, line, fault->>'tool' AS tool, 'exposed' AS kind, fault->>'error' AS cause,
    format('other runs met {} from {}; with that error injected once, this run fails too',
        _clip(fault->'error', 300), fault->>'tool') AS message
FROM _all_runs SEMI JOIN _probe_errors e ON e.tool = (fault->>'tool') AND e.error = (fault->>'error')
WHERE origin = 'probe' AND current AND split = 'seen' AND outcome = 'fail';

CREATE OR REPLACE VIEW _run_findings WITH (defer_binding) AS
SELECT plan, line, kind, tool, arg_min(message, (outcome <> 'fail', run_id, message)) AS message,
    count(DISTINCT run_id) AS runs, count(DISTINCT run_id) FILTER (outcome = 'fail') AS failing,
    list_sort(list_distinct(min_by(run_id, (outcome <> 'fail', run_id), 3))) AS examples
FROM (
    FROM _error_hits UNION ALL BY NAME FROM _feedback_hits
    UNION ALL BY NAME FROM _mismatch_hits UNION ALL BY NAME FROM _swallowed_hits
    UNION ALL BY NAME FROM _duplicate_hits UNION ALL BY NAME FROM _page_hits
    UNION ALL BY NAME FROM _empty_hits UNION ALL BY NAME FROM _probe_hits)
GROUP BY plan, line, kind, tool, cause;
