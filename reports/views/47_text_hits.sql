-- The texts that a failing plan spells out, set against those that its tools and inputs hold.

CREATE OR REPLACE MACRO _unheard(written, meant) AS
    format('no observed result or input has the text {}; did you mean {}?', to_json(written), to_json(meant));

-- A text that is one letter from one which the plan's tools give or, if a condition sought it in vain,
-- from a word of an input. It is no slip if it is part of that text, or a key, or if the runs know it as it is.
CREATE OR REPLACE VIEW _misspelling_hits WITH (defer_binding) AS
WITH texts AS MATERIALIZED (SELECT DISTINCT tool, text FROM _current_nodes WHERE type = 'string' AND format IS NULL AND strlen(text) BETWEEN 4 AND 40),
given AS MATERIALIZED (
    SELECT DISTINCT plan, text, lower(text) AS value
    FROM (SELECT DISTINCT plan, tool FROM _evidence_calls WHERE outcome = 'fail')
    JOIN texts USING (tool) WHERE NOT regexp_matches(text, '\d')
), asked AS (
    SELECT DISTINCT plan, word AS text, word AS value FROM (
        SELECT plan, unnest(regexp_extract_all(lower(array_to_string(input->>'$.*', ' '))[:2000], _quick('\pL+'))) AS word
        FROM _evidence SEMI JOIN _followed USING (plan))
    WHERE length(word) >= 3
), sought AS (
    SELECT DISTINCT plan, unnest(regexp_extract_all(lower(concat(test, when_false)), _quick('["''](\pL+)["'']'), 1)) AS value
    FROM _branches WHERE outcome = 'fail' AND kind = 'if' AND times_true = 0
), near AS (
    SELECT l.*, g.text, g.value AS known FROM _literals l JOIN given g ON g.plan = l.plan AND left(g.value, 2) = left(l.value, 2)
    WHERE length(l.value) > 4
    UNION ALL
    SELECT l.*, a.text, a.value FROM _literals l SEMI JOIN sought USING (plan, value)
    JOIN asked a ON a.plan = l.plan AND left(a.value, 3) = left(l.value, 3) WHERE length(l.value) BETWEEN 4 AND 40
), slips AS (
    SELECT plan, line, written, value, min(text) AS meant FROM near
    WHERE CASE WHEN abs(length(value) - length(known)) <= 1 THEN damerau_levenshtein(value, known) <= 1 END
    GROUP BY ALL HAVING NOT bool_or(contains(known, value))
), unknown AS (
    FROM slips s ANTI JOIN _literals l ON l.plan = s.plan AND l.value = lower(meant)
    ANTI JOIN (SELECT lower(key) AS value FROM _result_keys) USING (value)
)
SELECT plan, run_id, outcome, s.line, 'misspelling' AS kind, value AS cause, _unheard(written, meant) AS message
FROM unknown s JOIN _evidence USING (plan)
QUALIFY NOT bool_or(contains(lower(concat(input, expected, CASE WHEN outcome <> 'fail' THEN output END)), '"' || value || '"'))
    OVER (PARTITION BY plan, value);

-- Texts that fail to match in case alone. Either the source compares text in lower case with text that
-- keeps its capitals, or a run used a text as written, which tools give only in another case.
CREATE OR REPLACE VIEW _case_hits WITH (defer_binding) AS
WITH clashes AS (
    SELECT plan, (c->>0)::INT AS line, (c->>1)::INT AS compared, c->>2 AS key, c->>'$[3][*]' AS words
    FROM (SELECT plan, unnest(outline->'$.clashes[*]') AS c FROM _outlines SEMI JOIN _followed USING (plan))
), met AS (
    SELECT plan, run_id, outcome, c.line, compared, key, words,
        CASE WHEN key IS NULL THEN input::VARCHAR ELSE (input->>'$.*')[list_position(json_keys(input), key)] END AS given,
        list_filter(words, lambda word: contains(lower(given), lower(word)) AND (key IS NULL OR NOT contains(given, word)))[1] AS word
    FROM clashes c JOIN _followed USING (plan)
    WHERE list_contains(lines, compared) OR list_contains(branches->>'$[*].line', compared::VARCHAR)
), capitals AS MATERIALIZED (
    SELECT plan, written, min(line) AS line, bool_or(regexp_matches(text, '[=!]= .' || written || '.([^.]|$)')) AS compared
    FROM (FROM _quoted SEMI JOIN _followed USING (plan) WHERE regexp_full_match(written, _quick('\pL(\pL|[ _-])+'))
        AND length(written) BETWEEN 3 AND 40 AND written <> lower(written))
    JOIN _source_lines USING (plan, line) GROUP BY ALL
), known AS (
    SELECT plan, text, is_key FROM _mentions SEMI JOIN capitals USING (plan) JOIN (
        SELECT DISTINCT tool, text, false AS is_key FROM _current_nodes WHERE type = 'string' AND format IS NULL AND strlen(text) <= 40
        UNION SELECT tool, key, true FROM _result_keys) USING (tool)
), recased AS (
    SELECT c.plan, line, written, compared, min(text) AS meant, bool_and(is_key) AS is_key
    FROM capitals c JOIN known k ON k.plan = c.plan AND lower(text) = lower(written)
    GROUP BY ALL HAVING NOT bool_or(text = written)
)
SELECT plan, run_id, outcome, line, 'misspelling' AS kind, 'case' AS cause,
    format('{}, and line {} compares it with text in lower case', CASE WHEN key IS NULL THEN to_json(word) || ' has capitals'
        ELSE format('the input {} keeps its capitals', _clip(json_object(key, given), 160)) END, compared) AS message
FROM met WHERE word IS NOT NULL OR words = [] AND given <> lower(given)
UNION ALL
SELECT plan, run_id, outcome, r.line, 'misspelling', written, _unheard(written, meant)
FROM recased r JOIN _followed f USING (plan)
WHERE NOT contains(concat(input, expected), written)
    AND NOT EXISTS (FROM _samples WHERE passed AND contains(args, to_json(written)))
    AND (compared OR contains(branches, chr(39) || written || chr(39))
        OR NOT is_key AND EXISTS (FROM _evidence_calls c WHERE c.run_id = f.run_id AND contains(c.args, to_json(written))));
