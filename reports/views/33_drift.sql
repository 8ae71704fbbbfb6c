-- The changes of 32_changes.sql, each dated exactly and said in a few words, and new errors.

-- The sample only brackets a breaking change, so the calls within the bracket are read too. Each
-- votes for the old behaviour or the new, and the change lies where the later votes are most for it.
CREATE OR REPLACE VIEW _dated_changes WITH (defer_binding) AS
WITH changes AS MATERIALIZED (FROM _changes),
brackets AS (SELECT tool, since, min(until) AS until, max(shown) AS shown FROM changes WHERE breaking GROUP BY ALL),
nearby AS MATERIALIZED (
    SELECT c.tool, b.since, hash(run_id, seq, b.since) AS id, moment, coalesce(result, 'null') AS result
    FROM _pooled_calls c JOIN brackets b ON b.tool = c.tool AND moment BETWEEN until AND shown
    WHERE error IS NULL
    QUALIFY sum(200 + coalesce(strlen(c.result), 0)) OVER (PARTITION BY c.tool, b.since ORDER BY moment) <= 10000000
), inside AS (FROM _values_in(nearby)),
votes AS (
    SELECT tool, since, moment, sum(CASE
        WHEN kind = 'unit' THEN (size - level) / rise - 0.5
        WHEN list_contains(marks, mark) THEN CASE change WHEN 'new' THEN 1 ELSE -1000 END
        WHEN change = 'gone' THEN CASE WHEN replaced THEN 0 ELSE 0.001 END ELSE 0 END) AS vote
    FROM _traits_of(inside) JOIN (SELECT id, since, moment FROM nearby) USING (id)
    JOIN changes USING (tool, since, path, kind) WHERE breaking GROUP BY ALL
), exact AS (
    SELECT tool, since, arg_max({'first_new': moment, 'last_old': last_old}, (support, moment)) AS cut FROM (
        SELECT *, round(sum(vote) OVER (PARTITION BY tool, since ORDER BY moment DESC), 6) AS support,
            max(moment) FILTER (vote < 0) OVER (PARTITION BY tool, since ORDER BY moment) AS last_old
        FROM votes)
    WHERE support > 0 GROUP BY ALL
)
SELECT c.* REPLACE (coalesce(cut.first_new, since) AS since, cut.last_old AS until) FROM changes c LEFT JOIN exact USING (tool, since);

CREATE OR REPLACE MACRO _field(path) AS
    CASE WHEN path = '$' THEN 'the result' WHEN path = '$[]' THEN 'each item' WHEN path = '$.*' THEN 'each value'
    ELSE '`' || regexp_replace(path, '^\$(\[\]|\.\*)*\.', '') || '`' END;

CREATE OR REPLACE MACRO _some(words, word) AS nullif(array_to_string(words[:3], word)
    || CASE WHEN len(words) > 3 THEN word || (len(words) - 3) || ' more' ELSE '' END, '');

CREATE OR REPLACE MACRO _amount(magnitude) AS format('{:,.10g}', format('{:.2g}', pow(10, magnitude))::DOUBLE);

CREATE OR REPLACE MACRO _said_form(form, example) AS CASE form
    WHEN 'array' THEN 'a list' WHEN 'object' THEN 'an object' WHEN 'string' THEN 'text' WHEN 'number' THEN 'a number'
    WHEN 'boolean' THEN 'true or false' WHEN 'null' THEN 'null' ELSE 'text like ' || _clip(to_json(example), 60) END;

-- A row for each thing that changed in a tool's results. `keys` are those by which a plan would
-- have read it.
CREATE OR REPLACE VIEW _result_drift WITH (defer_binding) AS
WITH forms AS MATERIALIZED (
    SELECT tool, path, form, any_value(parent) AS parent, max(moment) AS last,
        -- A day above 12 shows which part of a date is the month.
        arg_min(text, (NOT regexp_matches(text[:10], '\b(1[3-9]|2\d|3[01])\b'), text)) AS example
    FROM _nodes GROUP BY ALL
), worded AS (
    SELECT c.*, CASE kind WHEN 'key' THEN '`' || _last_key(mark) || '`' WHEN 'form' THEN _said_form(mark, example)
        WHEN 'value' THEN to_json(mark)::VARCHAR ELSE mark END AS word
    FROM _dated_changes c LEFT JOIN forms f ON (f.tool, f.path, f.form) = (c.tool, c.path, c.mark)
), grouped AS (
    SELECT tool, path, kind, since, max(until) AS until, bool_or(breaking) AS breaking, round(max(calls))::BIGINT AS calls,
        list(mark) FILTER (change = 'gone') AS lost, list(mark) FILTER (change = 'new') AS gained,
        list(word ORDER BY CASE kind WHEN 'form' THEN chance END, word) FILTER (change = 'gone') AS old,
        list(word ORDER BY CASE kind WHEN 'form' THEN chance END, word) FILTER (change = 'new') AS new,
        min(TRY_CAST(mark AS INT)) AS bound, any_value(level) AS level, any_value(rise) AS rise,
        any_value(instance) AS instance
    FROM worded GROUP BY tool, path, kind, since
), wrapped AS (
    -- What was at a path may have moved one level down, under a new key.
    SELECT g.tool, g.path, g.kind, g.since, min(_last_key(CASE g.kind WHEN 'form' THEN f.path ELSE f.parent END)) AS wrapper
    FROM grouped g JOIN forms f ON f.tool = g.tool AND f.last >= g.since
    WHERE CASE g.kind
        WHEN 'form' THEN f.parent = g.path AND f.form = 'array' AND list_contains(lost, 'array') AND list_contains(gained, 'object')
        WHEN 'key' THEN list_contains(gained, f.parent) AND list_contains(lost, g.path || f.path[length(f.parent) + 1:]) END
    GROUP BY ALL
), said AS (
    SELECT *, _field(path) AS field, CASE WHEN path = '$' THEN 'the list' ELSE field END AS list,
        CASE WHEN path IN ('$', '$[]') THEN '' ELSE 'in ' || field || ', ' END AS within,
        CASE WHEN len(old) > 1 THEN ' are' ELSE ' is' END AS verb
    FROM grouped LEFT JOIN wrapped USING (tool, path, kind, since)
)
SELECT tool, path, kind, since, until, breaking, calls,
    CASE kind WHEN 'key' THEN list_transform(lost, lambda gone: _last_key(gone)) ELSE [_last_key(path)] END AS keys,
    CASE kind
    WHEN 'key' THEN within || coalesce(
        _some(old, ', ') || verb || ' now under `' || wrapper || '`',
        CASE WHEN len(old) = 1 AND len(new) = 1 THEN old[1] || ' is now ' || new[1] END,
        _some(old, ', ') || verb || ' gone' || coalesce(', and there is now ' || _some(new, ', '), ''),
        'there is now also ' || _some(new, ', '))
    WHEN 'length' THEN list || CASE WHEN old IS NULL THEN ' can now have more than ' || bound
        WHEN bound = 0 THEN ' is now always empty' ELSE ' now has at most ' || bound END
        || CASE bound WHEN 0 THEN '' WHEN 1 THEN ' item' ELSE ' items' END
    WHEN 'order' THEN 'the list is ' || coalesce('now in ' || new[1], 'no longer in ' || old[1]) || ' order of ' || field
    WHEN 'answer' THEN CASE WHEN instance[1] IS NULL
        THEN format('the same calls no longer give items where {} is {}', field, _clip(to_json(instance[2]), 50))
        ELSE format('the same calls now give other values for {}, such as {} where it was {}',
            field, _clip(to_json(instance[1]), 50), _clip(to_json(instance[2]), 50)) END
    WHEN 'unit' THEN format('{} is typically {}, and was {}: its unit may have changed',
        field, _amount(level + rise), _amount(level))
    ELSE coalesce(
        list || ' is now under `' || wrapper || '`',
        field || ' is now ' || _some(new, ' or ') || ', and was ' || _some(old, ' or '),
        field || ' is no longer ' || _some(old, ' or '),
        field || ' can now be ' || _some(new, ' or ')) END AS message
FROM said;

CREATE OR REPLACE VIEW _drift WITH (defer_binding) AS
FROM _result_drift
UNION ALL BY NAME
SELECT tool, 'error' AS kind, cause, since, false AS breaking, calls, 'it fails with ' || _clip(to_json(error), 200) AS message
FROM _new_errors;

-- Errors that began at some moment, after many calls with the same names of arguments had none.
CREATE OR REPLACE VIEW _new_errors WITH (defer_binding) AS
WITH errors AS MATERIALIZED (
    SELECT tool, cause, min(moment) AS since, count(*) AS calls, count(DISTINCT run_id) AS hits,
        arg_min(error, (moment, run_id, seq)) AS error, list(DISTINCT list_sort(json_keys(args))) AS names
    FROM _failed_calls WHERE moment IS NOT NULL GROUP BY tool, cause HAVING hits >= 3
    QUALIFY row_number() OVER (PARTITION BY tool ORDER BY hits DESC, cause) <= 5
), late AS MATERIALIZED (
    -- Most errors are as old as their tool, which a plain count shows without reading any arguments.
    SELECT tool, cause FROM (SELECT tool, cause, since, calls FROM errors) JOIN (SELECT tool, moment FROM _pooled_calls) USING (tool)
    GROUP BY tool, cause, calls
    HAVING _log_chance(calls, count(*) FILTER (moment >= since), count(moment)) < ln(0.001)
)
SELECT tool, cause, since, calls, e.error
FROM errors e JOIN late USING (tool, cause) JOIN (SELECT tool, run_id, moment, args FROM _pooled_calls) USING (tool)
WHERE moment IS NOT NULL AND (args IS NULL OR list_contains(names, list_sort(json_keys(args))))
GROUP BY tool, cause, since, calls, e.error, hits
HAVING _log_chance(hits, count(DISTINCT run_id) FILTER (moment >= since), count(DISTINCT run_id)) < ln(0.001);

-- Each moment at which a tool's results changed so that older ones no longer show today's tool.
-- `until` is the last run known to show the old tool. Where a change only allows something more,
-- such as a longer list, that is the last one to get an answer that its arguments get no longer.
CREATE OR REPLACE VIEW _breaking_drifts WITH (defer_binding) AS
WITH drifts AS MATERIALIZED (
    SELECT tool, since, max(until) AS until, _some(list(message ORDER BY length(path), path, kind), '; ') AS message
    FROM _drift WHERE breaking GROUP BY tool, since
), answers AS (
    SELECT tool, since, hash(args) AS question, max(moment) AS last, max(moment) FILTER (moment < since) AS last_before
    FROM (FROM drifts WHERE until IS NULL) JOIN _pooled_calls USING (tool)
    WHERE error IS NULL GROUP BY tool, since, question, hash(result)
), bounds AS (
    SELECT tool, since, coalesce(max(last) FILTER (last < since AND asked_since), max(last_before)) AS last_old
    FROM (SELECT *, bool_or(last >= since) OVER (PARTITION BY tool, since, question) AS asked_since FROM answers)
    GROUP BY ALL
)
SELECT tool, since, coalesce(until, last_old, since) AS until, message FROM drifts LEFT JOIN bounds USING (tool, since);

-- For each breaking change, one call that was made on both sides of it and answered differently.
-- That shows what no summary does, such as an offset or which value became which. The two are near
-- in time, so that the data has had little chance to move, and of a size that can be shown whole.
CREATE OR REPLACE VIEW _same_calls WITH (defer_binding) AS
WITH drifts AS (
    SELECT tool, since, coalesce(max(until), since) AS until,
        lag(since, 1, '-infinity') OVER changes AS opens, lead(since, 1, 'infinity') OVER changes AS closes
    FROM _drift WHERE breaking GROUP BY tool, since WINDOW changes AS (PARTITION BY tool ORDER BY since)
), sides AS (
    SELECT tool, since, max(answer) FILTER (moment < since AND moment <= until) AS old, min(answer) FILTER (moment >= since) AS new
    FROM (
        SELECT tool, since, until, moment, hash(args) AS question,
            {'moment': moment, 'id': hash(run_id, seq), 'digest': hash(result), 'bytes': strlen(result)} AS answer
        FROM drifts JOIN _pooled_calls USING (tool)
        WHERE error IS NULL AND moment >= opens AND moment < closes AND strlen(result) < 2000000)
    GROUP BY tool, since, question
), chosen AS MATERIALIZED (
    SELECT tool, since, unnest(arg_min([old.id, new.id], (least(old.bytes, new.bytes) <= 4, floor(log(4, 1 + age / 3600)),
        abs(ln(greatest(old.bytes, new.bytes) / 450)), old.id))) AS id, unnest([false, true]) AS later
    FROM (SELECT *, epoch(new.moment - old.moment) AS age FROM sides WHERE old.digest <> new.digest) GROUP BY tool, since
)
SELECT tool, since, any_value(args) AS args, any_value(result) FILTER (NOT later) AS before, any_value(result) FILTER (later) AS result
FROM (SELECT tool, args, result, hash(run_id, seq) AS id FROM _pooled_calls) JOIN chosen USING (tool, id) GROUP BY tool, since;
