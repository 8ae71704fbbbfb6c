-- The records that `ingest` and `label` set aside when they last read each file.
CREATE OR REPLACE VIEW rejects AS
SELECT file, line, reason, rejected_at FROM _rejects;
