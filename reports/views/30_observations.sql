-- What plans and tools are made of, and a sample of what tools returned. Findings and tool facts
-- are both built on these views.

CREATE OR REPLACE VIEW _outlines WITH (defer_binding) AS
SELECT plan, version, source, outline FROM _plans JOIN _versions USING (plan, version);

CREATE OR REPLACE VIEW _mentions WITH (defer_binding) AS
SELECT plan, (m->>0)::INT AS line, m->>1 AS tool, m->>'$[2][*]' AS keywords
FROM _outlines, unnest(outline->'$.tools[*]') AS t(m);

CREATE OR REPLACE VIEW _catalogues WITH (defer_binding) AS
SELECT id AS environment, id = max(id) OVER () AS latest, t->>'name' AS tool,
    t->>'description' AS description, t->'parameters' AS parameters, t->'returns' AS declared,
    t->>'access' AS access
FROM _environments, unnest(catalogue->'$[*]') AS u(t);

-- Any plan's seen runs, pooled. `past` runs were made against tools that have since changed, and
-- serve only to date a drift. The order in which we ran variants means nothing, so our own runs
-- are dated by their environment and day. A replay tells nothing that its trace does not. It has no
-- date, and nor has a run that is not known whole, since redaction would look like a drift.
CREATE OR REPLACE VIEW _pooled_calls WITH (defer_binding) AS
SELECT c.*, r.plan, r.origin, r.current, r.status, r.outcome, r.origin = 'run' AND NOT r.current AS past,
    CASE WHEN r.replayed OR r.incomplete IS NOT NULL THEN NULL WHEN r.origin = 'ingest' THEN r.started_at
        ELSE greatest(e.created_at, date_trunc('day', r.started_at)) END AS moment,
    r.environment
FROM _calls c JOIN _all_runs r USING (run_id) LEFT JOIN _environments e ON e.id = r.environment
ANTI JOIN (SELECT replay AS run_id FROM _replays) USING (run_id)
WHERE r.split = 'seen' AND r.mode = 'stored' AND r.origin NOT IN ('probe', 'confirm') AND c.nested IS NOT TRUE
    AND (r.origin = 'ingest' OR r.current OR r.superseded
        OR r.environment < (SELECT max(id) FROM _environments))
    AND NOT (r.origin = 'run' AND r.outcome = 'unmeasurable');

-- Up to 300 results of each tool, or fewer if they are large. They are dealt in turn from each
-- structure and period, so that a rare shape is not crowded out. Periods get shorter towards the
-- present, so that a change shows soon after it is made. `weight` is how many calls one stands for.
CREATE OR REPLACE VIEW _samples WITH (defer_binding) AS
WITH described AS (
    SELECT tool, past, environment, moment, hash(run_id, seq) AS id, coalesce(strlen(result), 4) AS bytes,
        hash(CASE WHEN starts_with(result, '"') OR bytes > 2000
            THEN regexp_replace(result[:12], '\S*[\d@]\S*', '#', 'g')
            ELSE regexp_replace(json_structure(result), '"[^"]*[\d@][^"]*":("\w+",?)?', '', 'g') END) AS structure
    FROM _pooled_calls WHERE error IS NULL AND bytes < 2000000
), aged AS (
    SELECT *, cume_dist() OVER (PARTITION BY tool ORDER BY moment DESC) * 16 AS age FROM described
), groups AS (
    SELECT tool, past, count(*) AS calls, min(id) AS source, min({'id': id, 'bytes': bytes}, 100) AS picks
    FROM aged GROUP BY tool, past, environment, structure, floor(CASE WHEN age < 1 THEN log(4, age) ELSE age END)
), dealt AS (
    FROM (SELECT tool, past, calls, source, unnest(picks) AS one, generate_subscripts(picks, 1) AS turn FROM groups)
    WINDOW turns AS (PARTITION BY tool, past ORDER BY turn, calls DESC, source)
    QUALIFY row_number() OVER turns <= CASE WHEN sum(one.bytes) OVER turns <= 3000000 THEN 300 ELSE 20 END
), chosen AS (
    SELECT one.id, calls / count(*) OVER (PARTITION BY source) AS weight FROM dealt
)
SELECT tool, past, id, run_id, args, coalesce(result, 'null') AS result, moment, outcome = 'pass' AS passed, weight
FROM (SELECT *, hash(run_id, seq) AS id FROM _pooled_calls) JOIN chosen USING (id);

-- The values inside the `result` of each row of a table, by its `tool` and `id`. It goes down a
-- level at a time, because the cost of json_tree grows with the square of a result's size. Of a
-- list or a map it keeps 25 members of each structure, and every hundredth after those, so that
-- the range of a sorted list shows. `place` orders the values at one path, and `among` is the size
-- of what holds a value.
CREATE OR REPLACE MACRO _values_in(results) AS TABLE
WITH RECURSIVE walk AS (
    SELECT tool, id, 0 AS depth, NULL::VARCHAR AS parent, '$' AS path, 1::BIGINT AS place, 1::BIGINT AS among,
        result::JSON AS value, json_type(result) AS type
    FROM query_table(results)
    UNION ALL
    SELECT tool, id, depth + 1, parent, parent || step,
        row_number() OVER (PARTITION BY id, parent, step ORDER BY place, position), among, member, json_type(member)
    FROM (
        -- An object is a map when its keys are very many, or differ from one result to the next.
        SELECT *, CASE WHEN key IS NULL THEN '[]'
            WHEN count(DISTINCT key) OVER siblings > least(500, greatest(24, 4 * max(position) OVER siblings)) THEN '.*'
            ELSE _step(key) END AS step
        FROM (
            SELECT tool, id, depth, parent, place, unnest(keys) AS key, unnest(members) AS member,
                generate_subscripts(members, 1) AS position, len(members) AS among
            FROM (
                SELECT tool, id, depth, path AS parent, place, json_keys(value)[:2000] AS keys,
                    (CASE type WHEN 'ARRAY' THEN value->'$[*]' ELSE value->'$.*' END)[:2000] AS members
                FROM walk WHERE type IN ('ARRAY', 'OBJECT') AND depth < 12))
        WINDOW siblings AS (PARTITION BY tool, parent))
    QUALIFY step NOT IN ('[]', '.*') OR position > 100 AND position % 100 = 0
        OR row_number() OVER (PARTITION BY id, parent, step, json_structure(member) ORDER BY place, position) <= 25
)
SELECT *, _form(type, format) AS form FROM (
    SELECT tool, id, parent, path, place, among, _type(walk.type) AS type,
        CASE WHEN walk.type NOT IN ('ARRAY', 'OBJECT') THEN value->>'$' END AS text,
        CASE walk.type WHEN 'ARRAY' THEN json_array_length(value) END AS items,
        CASE walk.type WHEN 'VARCHAR' THEN _format(text) END AS format
    FROM walk);

-- The values inside the sampled results. `ask` stands for what a call asked for: the names and
-- types of its arguments, and the values of those that are a choice among a few. `asked_size` is the
-- order of magnitude of the amounts among them.
CREATE OR REPLACE VIEW _nodes WITH (defer_binding) AS
WITH sampled AS MATERIALIZED (FROM _samples),
arguments AS (
    SELECT *, count(DISTINCT text) OVER alike AS choices, count(*) OVER alike AS uses
    FROM (SELECT tool, id, unnest(json_keys(args)) AS name, unnest(args->>'$.*') AS text,
        unnest(json_type(args, '$.*')) AS type FROM sampled)
    WINDOW alike AS (PARTITION BY tool, name)
), asks AS (
    SELECT id, avg(_magnitude(name, text)) AS asked_size, bit_xor(hash(name, _type(type), CASE
        -- A date or an id moves on by itself, so calls that differ only in one still ask alike.
        WHEN choices <= least(uses / 3, CASE WHEN regexp_matches(text, '\d') THEN 3 ELSE 8 END)
            AND coalesce(_format(text), '9') = '9' THEN text END)) AS ask
    FROM arguments GROUP BY id
)
FROM _values_in(sampled) JOIN (
    SELECT id, run_id, past, moment, weight, hash(args) AS args, hash(result) AS result,
        coalesce(ask, 0) AS ask, asked_size
    FROM sampled LEFT JOIN asks USING (id)
) USING (id);

-- A list is cut at some length when its tool says so, or when results pile up at that length for
-- several different arguments. A list that is one detail of a record is not a page of results.
CREATE OR REPLACE VIEW _page_limits WITH (defer_binding) AS
WITH fields AS MATERIALIZED (
    SELECT tool, parent, path, items, count(DISTINCT args) AS ways, sum(weight) AS calls
    FROM _current_nodes WHERE _plain(path) GROUP BY ALL
), envelopes AS (
    SELECT tool, parent FROM fields GROUP BY ALL
    HAVING count(DISTINCT path) FILTER (items > 0) = 1 AND count(DISTINCT path) <= 7
), longest AS (
    SELECT tool, parent, path, max(items) AS items, arg_max(ways, items) AS ways, arg_max(calls, items) AS full_calls,
        coalesce(arg_max(calls, items, 2)[2], 0) AS shorter_calls
    FROM fields WHERE items > 0 GROUP BY tool, parent, path
)
SELECT tool, path, items, round(full_calls)::BIGINT AS calls
FROM longest l LEFT JOIN (FROM _catalogues WHERE latest) USING (tool)
WHERE items >= 2 AND (
    regexp_matches(description, '(?i)(most|than|up to|limit\w*|first|top|of)\D{0,12}\b' || items || '\b')
    OR (path = '$' OR EXISTS (FROM envelopes e WHERE e.tool = l.tool AND e.parent = l.parent)) AND CASE
        WHEN items % 5 = 0 THEN ways >= 3 AND full_calls > shorter_calls
        ELSE items >= 3 AND ways >= 8 AND shorter_calls > 0 AND full_calls >= 2 * shorter_calls END);

-- Each failed call, and what came of making the same call again in that run.
CREATE OR REPLACE VIEW _failed_calls WITH (defer_binding) AS
WITH failed AS (FROM _pooled_calls WHERE error IS NOT NULL AND NOT past)
SELECT f.run_id, seq, f.tool, f.args, error, error_inferred, plan, current, status, moment,
    _call_cause(f.error, f.args) AS cause, a.last > f.seq AS retried, coalesce(a.last_good > f.seq, false) AS cured
FROM failed f JOIN (
    SELECT run_id, tool, args, max(seq) AS last, max(seq) FILTER (error IS NULL) AS last_good
    FROM _calls SEMI JOIN failed USING (run_id, tool) WHERE nested IS NOT TRUE GROUP BY ALL
) a ON a.run_id = f.run_id AND a.tool = f.tool AND a.args IS NOT DISTINCT FROM f.args;

-- A passing error is one that a retry has cured, or that reads like a rate limit or an outage.
CREATE OR REPLACE VIEW _tool_errors WITH (defer_binding) AS
SELECT tool, cause, count(*) AS calls, count(DISTINCT plan) AS plans,
    arg_min(error, (run_id, seq)) AS error, arg_min(args, (run_id, seq)) AS args,
    count(*) FILTER (retried) AS retried, count(*) FILTER (cured) AS cured,
    NOT bool_and(coalesce(error_inferred, false)) AS raised,
    bool_or(cured OR _passing(error)) AS passing
FROM _failed_calls GROUP BY tool, cause;
