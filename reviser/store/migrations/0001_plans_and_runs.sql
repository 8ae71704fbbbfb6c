-- There are no primary keys: their indexes would double the file. Writers take turns instead.

CREATE TABLE _meta (key VARCHAR, value VARCHAR);

-- Append-only. `outline` is what reading the source tells: its lines, tools, keys and problems.
CREATE TABLE _versions (
    plan VARCHAR, version VARCHAR, source VARCHAR, origin VARCHAR, outline JSON,
    created_at TIMESTAMP
);

-- Append-only: each time a plan's file came to hold a version. `replaced` keeps the former bytes.
CREATE TABLE _releases (
    id BIGINT, plan VARCHAR, version VARCHAR, previous VARCHAR, action VARCHAR, replaced BLOB,
    created_at TIMESTAMP
);

-- The project folder as last read. `since` is when this version replaced another.
CREATE TABLE _plans (plan VARCHAR, version VARCHAR, task VARCHAR, since TIMESTAMP);
CREATE TABLE _variants (
    plan VARCHAR, variant VARCHAR, variant_key VARCHAR, input_key VARCHAR, split VARCHAR
);

-- An environment is the configuration, tool code and tool data that runs depend on.
CREATE TABLE _environments (
    id BIGINT, settings VARCHAR, files JSON, catalogue JSON, created_at TIMESTAMP
);

-- `origin` is run, probe or ingest. `key` hashes all that decides a run of our own; `slot` says
-- which earlier run it supersedes. `stored_at` dates an ingested run that has no time of its own.
CREATE TABLE _runs (
    run_id VARCHAR, plan VARCHAR, version VARCHAR, variant VARCHAR, split VARCHAR,
    status VARCHAR, outcome VARCHAR, labelled BOOLEAN, origin VARCHAR, mode VARCHAR,
    repeat INTEGER, fault JSON, input JSON, input_key VARCHAR, expected JSON, output JSON,
    error VARCHAR, line INTEGER, effects JSON, mismatches JSON, scores JSON, branches JSON,
    lines INTEGER[], feedback VARCHAR, source VARCHAR, started_at TIMESTAMP, duration_ms DOUBLE,
    stored_at TIMESTAMP, key VARCHAR, slot VARCHAR, variant_key VARCHAR, environment BIGINT,
    transient BOOLEAN, superseded BOOLEAN
);

-- `error_inferred`: the trace flagged no error, but the result reads like one.
CREATE TABLE _calls (
    run_id VARCHAR, seq INTEGER, tool VARCHAR, args JSON, result JSON, error VARCHAR,
    error_inferred BOOLEAN, line INTEGER, duration_ms DOUBLE
);
