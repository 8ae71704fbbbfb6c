-- Batches sent to a provider. docs/models.md describes each column.

CREATE OR REPLACE VIEW batch_requests AS
SELECT b.batch_id, b.request_id, r.plan, r.version, r.purpose, b.max_input_tokens, b.max_tokens,
    b.error
FROM _batch_requests b JOIN _requests r USING (request_id);

CREATE OR REPLACE VIEW batches AS
SELECT batch_id, provider_id, model, status, requests, failed, created_at, closed_at
FROM _batches JOIN (
    SELECT batch_id, count(*) AS requests, count(error) AS failed FROM _batch_requests GROUP BY ALL
) USING (batch_id);
