-- One row for each ingested run. `given_id` is the trace's own id, which `run_id` extends when
-- another run has it. `fingerprint` hashes the record; `guessed`: nobody stated its plan.
CREATE TABLE _ingested (
    run_id VARCHAR, given_id VARCHAR, fingerprint VARCHAR, guessed BOOLEAN, source_line BIGINT
);

CREATE TABLE _rejects (file VARCHAR, line BIGINT, reason VARCHAR, rejected_at TIMESTAMP);
