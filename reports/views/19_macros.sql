-- A message without the parts that differ from run to run, so that one cause is one group.
-- A KeyError keeps its key, which is the cause.
CREATE OR REPLACE MACRO _cause(text) AS left(
    CASE WHEN starts_with(text, 'KeyError') THEN regexp_replace(text, '\d+', '#', 'g')
    ELSE regexp_replace(text, '''[^'']*''|"[^"]*"|\S*[\d@]\S*', '#', 'g') END, 120);

-- Cut between words and before any number, so that half a secret cannot slip past redaction.
CREATE OR REPLACE MACRO _clip(text, size) AS
    CASE WHEN length(text::VARCHAR) <= size THEN text::VARCHAR
    ELSE regexp_replace(left(text::VARCHAR, size), '[\d\s()+.-]*[^\s",]*$', '') || '…' END;

-- A JSON path, with list positions as [] and keys that are data (ids, dates, names) as *.
CREATE OR REPLACE MACRO _path(path) AS regexp_replace(
    regexp_replace(path, '\[\d+\]', '[]', 'g'),
    '\.("[^"]*[@ ][^"]*"|"?[^."\[]*(\d\d|@| )[^."\[]*"?|"?\d"?)', '.*', 'g');

CREATE OR REPLACE MACRO _type(type) AS CASE
    WHEN type = 'VARCHAR' THEN 'string' WHEN type IN ('UBIGINT', 'BIGINT', 'DOUBLE') THEN 'number'
    ELSE lower(type) END;
