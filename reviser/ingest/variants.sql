-- One plan's ingested runs, in the order in which they become variants.
-- $fixed lists the inputs whose split a variant has already decided.
WITH found AS (
    SELECT run_id, input_key, 't' || left(md5(run_id), 11) AS id,
        coalesce(f.split, min(r.split) OVER (PARTITION BY input_key)) AS side,
        labelled OR expected IS NOT NULL AS judged, status, outcome,
        -- Where no run has an input, the plan takes none.
        input IS NULL AND count(input) OVER () > 0 AS inputless
    FROM _all_runs r
    LEFT JOIN (
        SELECT unnest(
            from_json($fixed, '[{"input_key": "VARCHAR", "split": "VARCHAR"}]'), recursive := true)
    ) f USING (input_key)
    WHERE origin = 'ingest' AND plan = $plan
), kinds AS (
    -- Seen runs take turns by how they ended, so that a rare crash is among those chosen.
    -- How an unseen run ended is never looked at.
    SELECT *,
        CASE side WHEN 'seen' THEN concat(judged, status, outcome) END AS kind,
        side = 'unseen' AND NOT judged AS last,
        row_number() OVER (PARTITION BY input_key ORDER BY judged DESC, id) AS nth_of_input
    FROM found
), turns AS (
    SELECT *, row_number() OVER (
        PARTITION BY inputless, side, kind ORDER BY last, nth_of_input, id) AS turn
    FROM kinds
)
SELECT run_id, id, side, judged, inputless FROM turns
ORDER BY row_number() OVER (PARTITION BY inputless, side ORDER BY turn, id), side
