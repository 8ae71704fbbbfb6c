CREATE TABLE _requests (
    request_id VARCHAR, plan VARCHAR, version VARCHAR, purpose VARCHAR, system VARCHAR,
    prompt VARCHAR, created_at TIMESTAMP
);

-- A reply exactly as it came. `problem` says why it is unusable: cut off or refused.
CREATE TABLE _model_calls (
    call_id VARCHAR, request_id VARCHAR, plan VARCHAR, purpose VARCHAR, model VARCHAR,
    text VARCHAR, problem VARCHAR, input_tokens BIGINT, output_tokens BIGINT,
    cached_tokens BIGINT, cost DOUBLE, batch BOOLEAN, created_at TIMESTAMP
);

-- Append-only: a plan's row with the highest id is its standing decision.
CREATE TABLE _revisions (
    id BIGINT, plan VARCHAR, base VARCHAR, version VARCHAR, decision VARCHAR, detail VARCHAR,
    reason VARCHAR, flags VARCHAR[], fixed INTEGER, broken INTEGER, strategy VARCHAR,
    model VARCHAR, request_id VARCHAR, call_ids VARCHAR[], environment BIGINT, created_at TIMESTAMP
);

-- The latest comparison of each plan, a row for each variant.
CREATE TABLE _comparisons (
    plan VARCHAR, variant VARCHAR, split VARCHAR, before_version VARCHAR, after_version VARCHAR,
    before_run VARCHAR, after_run VARCHAR, before VARCHAR, after VARCHAR, change VARCHAR,
    labelled BOOLEAN, created_at TIMESTAMP
);
