-- Tools whose behaviour changed, and when it began.
SELECT tool, since, calls, message
FROM tool_facts
WHERE kind = 'drift'
ORDER BY since DESC, tool, message
