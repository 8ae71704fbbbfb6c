CREATE OR REPLACE VIEW findings AS
SELECT plan, line, 'error' AS kind, NULL::VARCHAR AS tool, min(error) AS message, count(*) AS runs,
    count(*) AS failing, min(run_id, 3) AS examples
FROM _evidence WHERE outcome = 'fail' AND error IS NOT NULL
GROUP BY plan, line, regexp_replace(error, '\d+', '#', 'g');
