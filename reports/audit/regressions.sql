-- Variants that the last comparison found broken, or no longer measurable.
SELECT c.plan, c.variant, c.split, c.change, c.after_run, r.error
FROM comparisons c LEFT JOIN runs r ON r.run_id = c.after_run
WHERE c.change IN ('broken', 'lost')
ORDER BY c.plan, c.variant
