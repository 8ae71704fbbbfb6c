-- How the sampled results of each tool changed over time. Results are compared only with those of
-- calls that asked alike, since a change in what was asked for is no change in the tool.

-- What each result in a table of nodes shows at each path, as `marks` of five kinds: an object's
-- keys, a value's forms, a text's values, the lengths that a list exceeds, and its order.
-- A `unit` has only a `size`, the order of magnitude of a number, and an `answer` is all the values
-- or, of a list or a map, how many there are.
CREATE OR REPLACE MACRO _traits_of(nodes) AS TABLE
WITH paths AS (
    SELECT tool, id, path, any_value(parent) AS parent, list(DISTINCT form) AS forms, max(items) AS items, max(among) AS among,
        -- A result that is only text is a message, which may repeat an argument.
        list(DISTINCT CASE path WHEN '$' THEN _cause(text[:200])[:40] ELSE text[:41] END) FILTER (form = 'string') AS texts,
        list(CASE WHEN length(text) > 60 THEN length(text) || ' characters: ' || text[:60] ELSE text END
            ORDER BY place) FILTER (text IS NOT NULL) AS answer,
        avg(_magnitude(_last_key(path), text)) AS size,
        list({'number': TRY_CAST(text AS DOUBLE), 'text': text} ORDER BY place)
            FILTER (type = 'number' OR starts_with(form, 'Y')) AS series
    FROM query_table(nodes) GROUP BY tool, id, path
)
SELECT tool, id, path, trait.* FROM (SELECT tool, id, path, unnest([
    {'kind': 'form', 'marks': forms, 'size': NULL::DOUBLE},
    {'kind': 'value', 'marks': texts, 'size': NULL},
    {'kind': 'answer', 'marks': answer, 'size': NULL},
    {'kind': 'unit', 'marks': CASE WHEN size IS NOT NULL THEN [] END, 'size': size},
    {'kind': 'length', 'size': items, 'marks': CASE WHEN items IS NOT NULL THEN list_filter(
        range(13) || [15, 16, 20, 25, 30, 32, 40, 50, 64, 100, 200, 250, 500, 1000], lambda n: n < items)::VARCHAR[] END},
    {'kind': 'order', 'size': NULL, 'marks': CASE WHEN contains(path, '[]') AND list_unique(series) >= 3 THEN
        CASE series WHEN list_sort(series) THEN ['rising'] WHEN list_reverse_sort(series) THEN ['falling'] ELSE [] END END}
]) AS trait FROM paths) WHERE trait.marks IS NOT NULL
UNION ALL
SELECT tool, id, parent, 'key', list(path), NULL FROM paths
WHERE path NOT IN ('$', parent || '[]', parent || '.*') GROUP BY tool, id, parent
UNION ALL
SELECT tool, id, parent, 'answer', [among || ' items'], NULL FROM paths WHERE path IN (parent || '[]', parent || '.*');

-- Marks that results used to have and lost, or the reverse, where chance would rarely have kept
-- them away for so long. The change lies after `until` and, as far as the sample shows, at `since`.
CREATE OR REPLACE MACRO _mark_changes(traits) AS TABLE
WITH marked AS (
    FROM (SELECT * EXCLUDE (marks), unnest(marks) AS mark FROM query_table(traits) WHERE kind <> 'answer')
    WINDOW field AS (PARTITION BY tool, path, kind)
    QUALIFY kind <> 'value' OR count(DISTINCT mark) OVER field <= least(24, count(*) OVER field / 4)
        AND max(length(mark)) OVER field <= 40
), spans AS (
    SELECT tool, path, kind, mark, min(moment) AS first, max(moment) AS last, count(DISTINCT (args, result)) AS results,
        (max(turn) - min(turn) + 1) / count(DISTINCT turn) AS spacing
    FROM marked GROUP BY ALL
), sides AS (
    SELECT s.*, t.* EXCLUDE (tool, path, kind, marks), change,
        CASE change WHEN 'gone' THEN moment > last ELSE moment < first END AS without,
        CASE change WHEN 'gone' THEN moment > last ELSE moment >= first END AS later
    FROM spans s JOIN query_table(traits) t USING (tool, path, kind), (VALUES ('gone'), ('new')) AS v(change)
), asks AS (
    SELECT tool, path, kind, mark, change, ask, count(DISTINCT run_id) AS total,
        count(DISTINCT run_id) FILTER (NOT without) AS part
    -- Only a list that reaches some length can show whether lists go beyond it.
    FROM sides WHERE kind <> 'length' OR size >= TRY_CAST(mark AS INT) GROUP BY ALL HAVING part < total
), chances AS (
    SELECT tool, path, kind, mark, change, exp(sum(_log_chance(hits, part, total))) AS chance,
        sum(hits) = sum(part) AS always
    FROM asks JOIN (SELECT tool, path, kind, mark, ask, count(DISTINCT run_id) AS hits FROM marked GROUP BY ALL)
        USING (tool, path, kind, mark, ask)
    GROUP BY ALL HAVING sum(hits) >= 2 AND sum(total - part) >= 2
        AND chance < CASE WHEN always AND kind IN ('key', 'form') THEN 0.02 ELSE 0.001 END
)
SELECT tool, path, kind, mark, change, chance, always, spacing,
    max(moment) FILTER (NOT later) AS until, min(moment) FILTER (later) AS since,
    min(turn) FILTER (later) AS turn, sum(weight) FILTER (later) AS calls
FROM sides JOIN chances USING (tool, path, kind, mark, change)
GROUP BY tool, path, kind, mark, change, chance, always, spacing, results
HAVING CASE kind
    -- One record that changes its state is no change in the tool, and nor is one list that grows.
    WHEN 'value' THEN results >= 3
    WHEN 'length' THEN 4 * count(*) FILTER (without AND size::BIGINT::VARCHAR = mark) >= count(*) FILTER (without AND size > 0)
        AND (count(DISTINCT args) FILTER (without AND size::BIGINT::VARCHAR = mark) >= 3
            OR count(DISTINCT result) FILTER (without AND size::BIGINT::VARCHAR = mark) >= 8
            OR mark = '0' AND results >= 3)
        AND (mark, change) <> ('0', 'new')
    WHEN 'order' THEN always AND results >= 3
    ELSE true END;

-- Numbers that stepped to another size: far beyond their scatter among calls that asked alike, or
-- by one and the same factor wherever the very same call was made before and after.
CREATE OR REPLACE MACRO _unit_changes(traits) AS TABLE
WITH numbers AS (
    SELECT *, size - avg(size) OVER (PARTITION BY tool, path, same, peers) AS excess
    FROM (
        SELECT *, CASE WHEN same THEN args ELSE ask END AS peers
        FROM query_table(traits), (VALUES (true), (false)) AS v(same) WHERE kind = 'unit')
), cuts AS (
    SELECT tool, path, same, arg_max(moment, (step, moment)) AS since FROM (
        SELECT *, count(*) OVER onwards / count(*) OVER (PARTITION BY tool, path, same) AS share,
            round(abs(sum(excess) OVER onwards) / CASE WHEN same THEN 1 ELSE sqrt(share * (1 - share)) END, 6) AS step
        FROM numbers WINDOW onwards AS (PARTITION BY tool, path, same ORDER BY moment DESC))
    WHERE share < 1 GROUP BY ALL
), sides AS (
    SELECT *, moment >= since AS later FROM numbers JOIN cuts USING (tool, path, same)
), peers AS (
    SELECT tool, path, same, peers, count(*) AS n, count(*) FILTER (later) AS after, n - after AS before,
        avg(size) FILTER (NOT later) AS old, avg(size) FILTER (later) - old AS step,
        avg(asked_size) FILTER (later) - avg(asked_size) FILTER (NOT later) AS asked_step,
        var_pop(size) FILTER (later) * after + var_pop(size) FILTER (NOT later) * before AS squares,
        before * after / n AS worth
    FROM sides GROUP BY tool, path, same, peers HAVING before > 0 AND after > 0
), steps AS (
    SELECT tool, path, same, weighted_avg(old, worth) AS level, weighted_avg(step, worth) AS rise,
        sqrt(sum(squares) / sum(n)) AS scatter
    FROM peers GROUP BY tool, path, same
    HAVING NOT coalesce(abs(weighted_avg(asked_step, worth) - rise) < abs(rise) / 3, false) AND CASE WHEN same
        THEN count(DISTINCT old) >= 3 AND abs(rise) >= greatest(0.1, 10 * scatter, 10 * stddev_pop(step))
        ELSE least(sum(before), sum(after)) >= 4 AND (abs(rise) >= greatest(0.15, 6 * scatter)
            OR abs(rise) >= greatest(0.9, 1.5 * scatter, 6 * scatter / sqrt(sum(worth)))) END
)
SELECT tool, path, 'unit' AS kind, 'new' AS change, level, rise, 2 AS spacing, since,
    max(moment) FILTER (NOT later) AS until, min(turn) FILTER (later) AS turn, sum(weight) FILTER (later) AS calls
FROM sides JOIN steps USING (tool, path, same) GROUP BY tool, path, same, level, rise, since
-- A count that keeps growing has no step in it, and one figure that was updated has no new unit.
HAVING (same OR count(DISTINCT size) >= 4 AND NOT coalesce(
    corr(size, turn) FILTER (later) * sign(rise) BETWEEN 0.7 AND 2
    AND corr(size, turn) FILTER (NOT later) * sign(rise) BETWEEN 0.7 AND 2, false))
QUALIFY row_number() OVER (PARTITION BY tool, path ORDER BY same) = 1;

-- Values that were the same each time that a call was repeated, but for one moment, at which nearly
-- all of them changed: of all calls, or of those that asked alike. This finds what has no mark of
-- its own, such as another time zone, or a filter that now applies unless another is given.
CREATE OR REPLACE MACRO _answer_changes(traits) AS TABLE
WITH repeats AS MATERIALIZED (
    SELECT *, unnest([0, hash(ask)]) AS peers FROM (
        SELECT tool, path, ask, args, moment, weight, marks, lag(marks) OVER calls AS former,
            lag(moment) OVER calls AS until, marks <> former AS differs
        FROM query_table(traits) WHERE kind = 'answer'
        WINDOW calls AS (PARTITION BY tool, path, args ORDER BY moment, id) QUALIFY until IS NOT NULL)
), cuts AS (
    SELECT tool, path, peers, moment AS since, any_value(changes) AS changes FROM (
        FROM (SELECT *, count(*) FILTER (differs) OVER field AS changes, count(*) OVER field AS pairs
            FROM repeats WINDOW field AS (PARTITION BY tool, path, peers))
        WHERE differs AND changes >= 6 AND pairs - changes >= 4
        QUALIFY row_number() OVER (PARTITION BY tool, path, peers ORDER BY moment) <= 1 + changes // 10)
    GROUP BY ALL
), changed AS MATERIALIZED (
    SELECT tool, path, since, sum(weight) AS calls, bool_or(len(marks) <> len(former)) AS recounted,
        arg_min(list_filter(list_zip(marks, former), lambda pair: pair[1] <> pair[2])[1], (moment, args)) AS unlike,
        list_min(list_reduce(
            list(list_filter(former, lambda mark: NOT list_contains(marks, mark))) FILTER (differs),
            lambda common, more: list_intersect(common, more))) AS lost
    FROM cuts JOIN repeats USING (tool, path, peers) WHERE until < since AND moment >= since
    GROUP BY tool, path, peers, since, changes
    HAVING count(*) FILTER (differs) >= greatest(0.9 * changes, 0.8 * count(*))
    QUALIFY row_number() OVER (PARTITION BY tool, path ORDER BY since, peers) = 1
)
-- Where items came or went, the others have only moved, so all that is said is a value that each call lost.
SELECT tool, path, 'answer' AS kind, 'new' AS change, since, calls,
    CASE WHEN recounted THEN [NULL, lost] ELSE [unlike[1], unlike[2]] END AS instance
FROM changed WHERE instance[2] IS NOT NULL;

-- `breaking` says that results from before the change are not such as the tool gives today.
CREATE OR REPLACE VIEW _changes WITH (defer_binding) AS
WITH timed AS (FROM _nodes WHERE moment IS NOT NULL),
traits AS MATERIALIZED (
    FROM _traits_of(timed) JOIN (
        SELECT id, run_id, moment, weight, args, ask, asked_size, result,
            rank() OVER (PARTITION BY tool ORDER BY moment) AS turn
        FROM timed WHERE path = '$'
    ) USING (id)),
found AS MATERIALIZED (FROM _mark_changes(traits) UNION ALL BY NAME FROM _unit_changes(traits)),
-- What only some results have is missed late or early, so a surer change nearby lends its date.
dated AS (
    SELECT c.* EXCLUDE (since), c.since AS shown, arg_min(d.since, (d.spacing, abs(d.turn - c.turn), d.since)) AS since
    FROM found c JOIN found d ON d.tool = c.tool AND abs(d.turn - c.turn) <= 4 * (c.spacing - 1)
    GROUP BY ALL
), paired AS (
    SELECT *, count(DISTINCT change) OVER (PARTITION BY tool, path, kind, since) = 2 AS replaced FROM dated
), named AS MATERIALIZED (
    SELECT *, kind IN ('unit', 'length') OR replaced OR change = 'gone' AS breaking
    FROM paired
    -- Values come and go as the data does, so one that nothing replaced needs far stronger evidence.
    WHERE replaced OR CASE kind
        WHEN 'value' THEN chance < 1e-6 AND (change = 'new' OR always AND path = '$')
        WHEN 'form' THEN chance < 1e-4 AND (mark, change) <> ('null', 'gone')
        WHEN 'order' THEN change = 'gone' ELSE true END
)
FROM named UNION ALL BY NAME
SELECT * REPLACE (min(since) OVER (PARTITION BY tool) AS since), true AS breaking
FROM _answer_changes(traits) ANTI JOIN (FROM named WHERE breaking) USING (tool);

-- The values that tools return today: results from before a breaking change are left out whole.
CREATE OR REPLACE VIEW _current_nodes WITH (defer_binding) AS
SELECT n.* FROM _nodes n
ANTI JOIN (FROM _changes WHERE breaking) c ON c.tool = n.tool AND n.moment < c.since
WHERE NOT n.past;
