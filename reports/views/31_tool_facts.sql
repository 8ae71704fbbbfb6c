-- What all plans' seen runs show about each tool. Counts of errors are exact; the rest is
-- estimated from the sample. Within a tool and kind, `rank` puts the weightiest first.

CREATE OR REPLACE VIEW tool_facts WITH (defer_binding) AS
WITH nodes AS (FROM _current_nodes),
forms AS (
    SELECT tool, id, any_value(weight) AS weight, CASE any_value(type) FILTER (path = '$')
        WHEN 'object' THEN 'an object with keys ' || coalesce(
            string_agg(DISTINCT path[3:], ', ' ORDER BY path[3:])
                FILTER (regexp_full_match(path, '\$\.[^.\[]+')), '(none)')
        WHEN 'array' THEN CASE WHEN count(*) = 1 THEN 'an empty list'
            WHEN count(*) = 2 THEN 'a list of one value'
            WHEN bool_and(path IN ('$', '$[]')) THEN 'a list of several values' ELSE 'a list' END
        WHEN 'string' THEN 'text' ELSE any_value(type) FILTER (path = '$') END AS form,
        -- Short texts are often messages that stand in for a result, so each kind is a shape.
        any_value(regexp_extract(_cause(text), '^(\S+\s*){0,3}')) FILTER (path = '$') AS opening
    FROM nodes GROUP BY tool, id HAVING bool_or(path = '$')
),
shapes AS (
    SELECT tool, 'shape' AS kind, '$' AS path, round(sum(weight))::BIGINT AS calls,
        'returns ' || form AS message, NULL::DATE AS since,
        -- The best example is short, not nearly empty, and from a run that passed.
        arg_min({'args': s.args, 'result': s.result},
            (contains(s.result, '[]'), NOT s.passed, abs(length(s.result) - 90), id)) AS example
    FROM forms JOIN (SELECT id, args, result, passed FROM _samples) s USING (id) GROUP BY tool, form, opening
),
-- Prose that a template wrote has a few sentences that come and go, and those decide its meaning.
sentences AS (
    SELECT tool, path, id, weight, sentence,
        CASE WHEN regexp_full_match(sentence, '[^:]{1,40}: [^\d]{1,20}') THEN sentence ELSE _cause(sentence) END AS gist
    FROM nodes, unnest(string_split(regexp_replace(text, '([.!?])\s+', '\1' || chr(10), 'g'), chr(10))) AS s(sentence)
    WHERE type = 'string' AND NOT regexp_matches(path, '\[\]|\*') AND length(text) <= 4000
        AND regexp_matches(sentence, _quick('\pL.* .*\pL')) AND NOT regexp_matches(text, '^\s*[\[{]')
), gists AS (
    SELECT tool, path, min(sentence) AS sentence, count(DISTINCT id) AS n, sum(weight) AS calls, any_value(texts) AS texts
    FROM (SELECT *, count(DISTINCT id) OVER (PARTITION BY tool, path) AS texts FROM sentences) GROUP BY tool, path, gist
), wordings AS (
    SELECT tool, 'wording' AS kind, path, round(max(calls))::BIGINT AS calls,
        'result' || path[2:] || ' varies in sentences such as ' || array_to_string(
            list(format('{} ({})', _clip(to_json(sentence), 160), round(calls)::BIGINT) ORDER BY sentence), ', ') AS message
    FROM gists WHERE n < texts GROUP BY tool, path
    HAVING count(*) <= 24 AND sum(n) >= 2 * count(*) AND bool_or(regexp_matches(sentence, '[a-z] [a-z]+ |: '))
),
kinds AS (
    SELECT tool, path, type, format, count(*) AS n, sum(weight) AS calls,
        count(DISTINCT text) AS different, max(length(text)) AS longest,
        list(DISTINCT text ORDER BY text)[:9] AS texts, min(text) AS first, max(text) AS last,
        min(TRY_CAST(text AS DOUBLE)) AS low, max(TRY_CAST(text AS DOUBLE)) AS high,
        arg_min(text, (TRY_CAST(text AS DOUBLE), text)) AS lowest,
        arg_max(text, (TRY_CAST(text AS DOUBLE), text)) AS highest
    FROM nodes ANTI JOIN wordings USING (tool, path) WHERE path <> '$' OR type = 'number' GROUP BY ALL
),
fields AS (
    SELECT tool, 'field' AS kind, path, round(sum(calls))::BIGINT AS calls,
        'result' || path[2:] || ': ' || array_to_string(list(CASE
            WHEN type = 'null' THEN 'null' WHEN type = 'object' THEN 'an object' WHEN type = 'array' THEN 'a list'
            WHEN type = 'boolean' THEN array_to_string(texts, ' or ')
            WHEN different = 1 AND longest <= 60 AND type = 'string' THEN to_json(first)::VARCHAR
            WHEN type = 'number' THEN 'a number from ' || lowest || ' to ' || highest
            WHEN different <= 8 AND n >= 2 * different AND longest <= 40 THEN 'one of ' || to_json(texts)
            WHEN format IS NOT NULL AND low IS NOT NULL
                THEN 'text from ' || to_json(lowest) || ' to ' || to_json(highest)
            WHEN starts_with(format, 'Y-9-9') THEN 'text from ' || to_json(first) || ' to ' || to_json(last)
            WHEN longest <= 60 THEN 'text such as ' || to_json(first) || ' and ' || to_json(last)
            ELSE 'text such as ' || _clip(to_json(first), 60) END
            ORDER BY n DESC, type, format)[:4], ', or ')
        || CASE WHEN count(*) > 4 THEN ', and others' ELSE '' END AS message
    FROM kinds GROUP BY tool, path HAVING count(*) > 1 OR any_value(type) NOT IN ('object', 'array')
),
absences AS (
    SELECT n.tool, 'field' AS kind, n.path, round(p.calls - sum(n.weight))::BIGINT AS calls,
        'result' || n.path[2:] || ' is sometimes absent' AS message
    FROM nodes n JOIN (
        SELECT tool, path, count(*) AS n, sum(weight) AS calls FROM nodes WHERE type = 'object' GROUP BY ALL
    ) p ON p.tool = n.tool AND p.path = regexp_replace(n.path, '\.[^.\[*]+$', '') AND p.path <> n.path
    WHERE p.path <> '$' GROUP BY n.tool, n.path, p.n, p.calls HAVING count(*) < p.n
),
errors AS (
    SELECT tool, 'error' AS kind, calls, {'args': args, 'result': NULL::JSON} AS example,
        format('failed {} time(s) in {} plan(s) with {}; ', calls, plans, _clip(to_json(error), 400))
        || CASE WHEN retried > 0 THEN format('a retry cured {} of {}', cured, retried)
            WHEN passing THEN 'never retried, but it reads like a passing fault'
            ELSE 'never retried' END AS message
    FROM _tool_errors
),
limits AS (
    SELECT tool, 'limit' AS kind, path, calls,
        format('result{} never has more than {} items, and often just that many', path[2:], items) AS message
    FROM _page_limits
),
drift AS (
    SELECT tool, 'drift' AS kind, path, since::DATE AS since, calls, 'since ' || since::DATE || ': ' || message AS message,
        {'args': args, 'result': result} AS example, before AS example_before
    FROM _drift LEFT JOIN (SELECT *, true AS breaking FROM _same_calls) USING (tool, since, breaking)
),
declared AS (
    SELECT tool, replace(regexp_replace(replace(n.path, '.properties.', '.'),
            '\.(anyOf|oneOf)\[\d+\]|\.type$', '', 'g'), '.items', '[]') AS path,
        list(DISTINCT replace(n.atom->>'$', 'integer', 'number') ORDER BY 1) AS types
    FROM _catalogues c, json_tree(c.declared) n
    WHERE latest AND n.type = 'VARCHAR' AND regexp_matches(n.fullkey, '\.type(\[\d+\])?$') GROUP BY ALL
),
observed AS (SELECT tool, path, type, round(sum(weight))::BIGINT AS calls FROM nodes GROUP BY ALL),
departures AS (
    SELECT tool, path, calls, format('result{} is declared {}, but came as {}',
        path[2:], array_to_string(list_sort(types), ' or '), type) AS message
    FROM declared JOIN observed USING (tool, path) WHERE NOT list_contains(types, type)
    UNION ALL
    SELECT d.tool, d.path, o.calls, 'result' || d.path[2:] || ' is declared, but no result has it'
    FROM (FROM declared ANTI JOIN observed USING (tool, path)) d JOIN observed o
        ON o.tool = d.tool AND o.type = 'object' AND o.path = regexp_replace(d.path, '\.[^.\[]+$', '')
),
facts AS (
    FROM shapes UNION ALL BY NAME FROM fields UNION ALL BY NAME FROM absences
    UNION ALL BY NAME FROM errors UNION ALL BY NAME FROM limits UNION ALL BY NAME FROM drift
    UNION ALL BY NAME FROM wordings
    UNION ALL BY NAME SELECT 'schema' AS kind, * FROM departures
)
SELECT tool, kind, message, calls, since, path,
    example.args AS example_args, example.result AS example_result,
    row_number() OVER (PARTITION BY tool, kind ORDER BY calls DESC, message, example) AS rank, example_before
FROM facts;
