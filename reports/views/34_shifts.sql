-- Plans that went wrong with no error: their own behaviour shifted, or a result that they use did.

-- The tools that write. Where no catalogue says, a tool's name has to.
CREATE OR REPLACE VIEW _writing_tools WITH (defer_binding) AS
SELECT tool FROM (SELECT DISTINCT tool FROM _calls) LEFT JOIN (FROM _catalogues WHERE latest) USING (tool)
WHERE coalesce(access = 'write', regexp_matches(tool, '(?i)(^|[._-])(create|send|post|add|insert|append|upload|write'
    '|reply|forward|charge|refund|pay|book|update|delete|remove|cancel|set)([._-]|(?-i:[A-Z])|$)')
    AND NOT regexp_matches(tool, '(^|[._-])(?i:get|list|find|search|read|fetch|query|lookup|check|status)($|[^a-z])'));

-- The seen runs of current versions, each at the moment when its tools answered. For a replay that
-- is its trace's. `counted` leaves out a trace that its replay stands for.
CREATE OR REPLACE VIEW _timed_runs WITH (defer_binding) AS
WITH replays AS (FROM _replays)
SELECT r.run_id, r.plan, r.status, r.outcome, r.labelled,
    CASE WHEN r.replayed THEN t.started_at ELSE r.started_at END AS moment,
    r.run_id NOT IN (SELECT trace FROM replays WHERE alike) AS counted
FROM _all_runs r LEFT JOIN replays ON replay = r.run_id LEFT JOIN _runs t ON t.run_id = trace
WHERE r.split = 'seen' AND r.current AND r.origin NOT IN ('probe', 'confirm');

-- Each change in a tool, with the plans that call the tool and were written before the change.
-- A plan `relies` on a breaking change unless its source lacks the keys by which it would read it.
CREATE OR REPLACE VIEW _plan_drifts WITH (defer_binding) AS
WITH users AS (
    SELECT plan, tool FROM _mentions UNION SELECT plan, tool FROM _pooled_calls WHERE current
), traced AS (
    -- A version that took over from another, or that runs often, began with its first trace.
    SELECT plan, min(started_at) FILTER (current) AS began FROM _all_runs WHERE origin = 'ingest' AND split = 'seen'
    GROUP BY plan HAVING count(*) >= 20 OR NOT bool_and(current)
), changes AS (
    SELECT plan, tool, d.since, breaking, kind, cause, message, path, breaking AND (source IS NULL
        OR len(list_filter(keys, lambda key: contains(source, key))) > 0) AS relies
    FROM _drift d JOIN users USING (tool) LEFT JOIN _plans p USING (plan)
    LEFT JOIN _outlines USING (plan) LEFT JOIN traced USING (plan)
    WHERE coalesce(greatest(p.since, began) <= d.since, true)
)
SELECT plan, tool, since, bool_or(relies) AS relies, bool_or(breaking) AS breaking,
    bool_and(kind IN ('length', 'error')) AS slight,
    _some(list(message ORDER BY NOT relies, NOT breaking, length(path), message), '; ') AS message
FROM changes GROUP BY plan, tool, since;

-- What each plan did in a sample of its completed traces, as numbers `x` that can be followed over
-- time: whether it called a tool and how often, and the values in its input, output and arguments.
CREATE OR REPLACE VIEW _behaviour WITH (defer_binding) AS
WITH traces AS (
    SELECT plan, run_id, started_at AS moment, row_number() OVER (PARTITION BY plan ORDER BY started_at DESC, run_id) AS age
    FROM _all_runs WHERE origin = 'ingest' AND split = 'seen' AND current AND status = 'completed'
        AND incomplete IS NULL AND started_at IS NOT NULL
), runs AS MATERIALIZED (
    FROM traces QUALIFY row_number() OVER (PARTITION BY plan ORDER BY age > 12, hash(run_id))
        <= (SELECT least(300, greatest(36, 15000 / count(DISTINCT plan))) FROM traces)
), called AS MATERIALIZED (
    SELECT plan, run_id, tool, count(*) AS times, arg_min(args, seq) AS args
    FROM _calls JOIN runs USING (run_id) WHERE error IS NULL AND nested IS NOT TRUE GROUP BY ALL
), documents AS (
    SELECT plan, run_id, 'argument' AS part, tool, args AS document FROM called
    UNION ALL
    SELECT r.plan, run_id, unnest(['input', 'output']), '', unnest([input, coalesce(output, 'null')])
    FROM runs r JOIN _runs USING (run_id)
), members AS MATERIALIZED (
    -- Digits are masked, so that few values are left to be described.
    SELECT *, translate(value, '012345678', '999999999') AS masked FROM (
        SELECT plan, run_id, part, tool, unnest(list_prepend('', json_keys(document)[:30])) AS name,
            unnest(list_prepend(document, (document->'$.*')[:30]))[:200] AS value
        FROM documents)
    WHERE (name <> '' OR part <> 'argument') AND NOT regexp_matches(name, '\d\d|@')
), forms AS (
    SELECT masked, CASE
        WHEN masked IN ('null', 'true', 'false', '[]', '{}', '""') THEN masked
        WHEN starts_with(masked, '[') THEN 'a list' WHEN starts_with(masked, '{') THEN 'an object'
        WHEN NOT starts_with(masked, '"') THEN 'a number'
        ELSE coalesce('text like ' || _form(NULL, _format(masked[2:-2])), 'text') END AS usual
    FROM (SELECT DISTINCT masked FROM members)
), fields AS MATERIALIZED (
    SELECT plan, run_id, part, tool, name, _magnitude(name, trim(value, '"')) AS size,
        CASE value WHEN '0' THEN value ELSE usual END AS form,
        -- An argument that is prose may well name the month, so only single words are choices there.
        CASE WHEN usual = 'text' AND length(value) <= 80 AND (part <> 'argument' OR NOT contains(value, ' '))
            THEN regexp_replace(masked, '9+', '#', 'g') END AS text
    FROM members JOIN forms USING (masked)
), marks AS MATERIALIZED (
    SELECT plan, part, tool, name, unnest(list_distinct(list(DISTINCT form) ||
        CASE WHEN count(DISTINCT text) <= least(8, count(*) / 3) THEN list(DISTINCT text) ELSE [] END)) AS mark
    FROM fields GROUP BY plan, part, tool, name HAVING count(DISTINCT coalesce(text, form)) > 1
)
FROM (
    SELECT plan, run_id, part, tool, name, mark, (mark = form OR mark IS NOT DISTINCT FROM text)::INT AS x
    FROM fields JOIN marks USING (plan, part, tool, name)
    UNION ALL
    SELECT plan, run_id, part, tool, name, NULL, size FROM fields WHERE size IS NOT NULL
    UNION ALL
    SELECT plan, run_id, 'times', tool, '', NULL, log10(times) FROM called
    UNION ALL
    SELECT plan, run_id, 'call', tool, '', '', (times IS NOT NULL)::INT
    FROM runs JOIN (SELECT DISTINCT plan, tool FROM called) USING (plan) LEFT JOIN called USING (plan, run_id, tool)
) JOIN (SELECT run_id, moment FROM runs) USING (run_id);

-- The clearest shift in each plan's behaviour. `z` is how many standard errors lie between the runs
-- before a moment and those from it on. Where a tool changed at that moment, less will do.
CREATE OR REPLACE VIEW _shifts WITH (defer_binding) AS
WITH behaviour AS MATERIALIZED (SELECT *, hash(plan, part, tool, name, mark) AS series FROM _behaviour),
varying AS (
    SELECT series, count(*) AS total, avg(x) AS mean, var_samp(x) AS variance FROM behaviour
    GROUP BY series HAVING max(x) > min(x) AND total >= 4
), running AS (
    SELECT *, count(*) OVER onwards AS after, avg(x) OVER onwards AS new,
        lead(moment) OVER (PARTITION BY series ORDER BY moment DESC, run_id) AS until,
        x > lead(x) OVER (PARTITION BY series ORDER BY moment DESC, run_id) AS rose
    FROM behaviour JOIN varying USING (series) WINDOW onwards AS (PARTITION BY series ORDER BY moment DESC)
), cuts AS MATERIALIZED (
    SELECT plan, part, tool, name, mark, until, moment, after, total - after AS before, new,
        (mean * total - new * after) / before AS old, round(abs(new - old) / sqrt(variance * total / (before * after)), 6) AS z
    -- A number that only ever rises is a counter, which says nothing of what was asked or done.
    FROM (FROM running QUALIFY avg(rose::INT) OVER (PARTITION BY series) < 0.9)
    WHERE until < moment AND z >= 1.7
), asked AS (
    SELECT plan, until, moment, max(z) AS z FROM cuts WHERE part = 'input' GROUP BY ALL
), shifts AS (
    SELECT c.*, d.tool AS changed, d.message AS change, d.relies, d.slight, coalesce(d.since, c.moment) AS since,
        c.tool IN (FROM _writing_tools) AS writes, mark IS NOT NULL AND round(least(old, new), 6) = 0 AS wholly
    FROM cuts c LEFT JOIN _plan_drifts d ON d.plan = c.plan AND d.since > c.until AND d.since <= c.moment
    WHERE part <> 'input'
        AND CASE WHEN wholly AND writes AND part = 'call' AND (d.relies
                OR new < old AND _log_chance(round(old * before), before, before + after) < ln(0.002)) THEN true
            WHEN d.tool IS NULL THEN z >= 4.3 AND least(before, after) >= 5 ELSE z >= 3 END
        AND CASE WHEN mark IS NULL THEN abs(new - old) >= CASE WHEN d.tool IS NULL THEN 0.9 ELSE 0.25 END
            ELSE abs(new - old) >= 0.5 OR wholly AND abs(new - old) >= 0.25 END
        -- A change in what was asked for explains a change in what was done.
        AND NOT EXISTS (FROM asked a WHERE a.plan = c.plan AND a.moment > c.until AND a.until < c.moment
            AND a.z >= least(c.z, greatest(3, 0.75 * c.z)))
), worded AS (
    SELECT *, round(new * after)::BIGINT AS now, round(old * before)::BIGINT AS was, CASE
        WHEN part = 'argument' THEN '`' || name || '` for ' || tool WHEN name = '' THEN 'output'
        ELSE '`' || name || '` in the output' END AS subject
    FROM shifts
)
SELECT plan, changed, since, CASE WHEN changed IS NULL THEN until + INTERVAL 1 MICROSECOND ELSE since END AS earliest,
    'since ' || strftime(since, '%Y-%m-%d %H:%M') || coalesce(' ' || changed || ' has changed (' || change || '), and', '') || CASE
        WHEN part = 'times' THEN format(' this plan typically calls {} {:.0f} time(s) in a run, against {:.0f} before',
            tool, pow(10, new), pow(10, old))
        WHEN mark IS NULL THEN format(' this plan''s {} is typically {}, against {} before', subject, _amount(new), _amount(old))
        ELSE CASE WHEN part <> 'call' THEN format(' this plan''s {} has been {}', subject, mark)
            WHEN now = 0 THEN ' this plan has stopped calling ' || tool || ': it did so' ELSE ' this plan has called ' || tool END
        || format(' in {} of {} completed runs, against {} of {} before', now, after, was, before) END AS message
FROM worded
QUALIFY row_number() OVER (PARTITION BY plan ORDER BY changed IS NULL, NOT writes, part <> 'call', z DESC,
    NOT relies, changed <> tool, slight, new < old, changed, tool, name, mark, since) = 1;

-- For each plan that shifted, and each change that a plan relies on, the runs since then that ended
-- with no error and no label. A change that the plan has not met yet has a row with no run.
CREATE OR REPLACE VIEW _doubted_runs WITH (defer_binding) AS
WITH runs AS MATERIALIZED (FROM _timed_runs),
relied AS MATERIALIZED (
    SELECT plan, tool, since, 'tool_changed' AS kind,
        format('since {} {} has changed ({}), and this plan was written before that',
            strftime(since, '%Y-%m-%d %H:%M'), tool, message) AS message
    FROM _plan_drifts WHERE relies
), met AS MATERIALIZED (
    SELECT c.*, run_id, counted, status = 'completed' AND NOT labelled AS doubted
    FROM relied c JOIN runs r ON r.plan = c.plan AND r.moment >= c.since
    SEMI JOIN (SELECT run_id, tool FROM _calls WHERE error IS NULL AND nested IS NOT TRUE) USING (run_id, tool)
)
SELECT s.plan, changed AS tool, since, 'shifted' AS kind, message, run_id, counted
FROM _shifts s JOIN runs r ON r.plan = s.plan AND r.moment >= s.earliest WHERE status = 'completed' AND NOT labelled
UNION ALL BY NAME SELECT * EXCLUDE (doubted) FROM met WHERE doubted
UNION ALL BY NAME FROM relied ANTI JOIN met USING (plan, tool, since);

CREATE OR REPLACE VIEW _shift_findings WITH (defer_binding) AS
SELECT plan, line, kind, tool, message, count(run_id) FILTER (counted) AS runs, 0 AS failing,
    coalesce(min(run_id, 3) FILTER (counted), []) AS examples
FROM _doubted_runs LEFT JOIN _only_mentions USING (plan, tool) GROUP BY plan, line, kind, tool, since, message
-- A shift says all that the change behind it would.
QUALIFY rank() OVER (PARTITION BY plan, tool, since ORDER BY kind) = 1;

-- Runs that ended with no error and may still be wrong, so that they are no model for a rewrite.
CREATE OR REPLACE VIEW _suspect_runs WITH (defer_binding) AS
SELECT run_id, arg_min(reason, list_position(['shifted', 'page_limit', 'tool_changed'], reason)) AS reason FROM (
    SELECT run_id, kind AS reason FROM _doubted_runs WHERE run_id IS NOT NULL
    UNION ALL
    -- These could be from either side of a change.
    SELECT run_id, 'tool_changed' FROM _plan_drifts JOIN _breaking_drifts USING (tool, since)
    JOIN _timed_runs USING (plan) SEMI JOIN (SELECT run_id, tool FROM _calls) USING (run_id, tool)
    WHERE relies AND moment > until AND moment < since AND status = 'completed' AND NOT labelled
    UNION ALL
    SELECT run_id, 'page_limit' FROM _page_hits JOIN _all_runs r USING (run_id) WHERE r.status = 'completed' AND NOT r.labelled)
GROUP BY run_id;

-- Runs that called a tool before a breaking change of it, and so show results that it no longer gives.
CREATE OR REPLACE VIEW _earlier_runs WITH (defer_binding) AS
SELECT DISTINCT run_id FROM _breaking_drifts JOIN _calls USING (tool) JOIN _timed_runs USING (run_id)
WHERE moment <= until AND nested IS NOT TRUE;
