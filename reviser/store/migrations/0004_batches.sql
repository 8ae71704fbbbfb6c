ALTER TABLE _model_calls ADD COLUMN cache_write_tokens BIGINT;
ALTER TABLE _model_calls ADD COLUMN max_tokens BIGINT;
ALTER TABLE _model_calls ADD COLUMN sampling JSON;

-- A row is written before its batch is sent, so `provider_id` is null until that is confirmed.
CREATE TABLE _batches (
    batch_id VARCHAR, provider_id VARCHAR, model VARCHAR, status VARCHAR, created_at TIMESTAMP,
    closed_at TIMESTAMP
);

-- The two limits are the request's worst case. `error` says why a closed batch has no reply to it.
CREATE TABLE _batch_requests (
    batch_id VARCHAR, request_id VARCHAR, max_input_tokens BIGINT, max_tokens BIGINT,
    sampling JSON, error VARCHAR
);
