-- Text without its names: words with capitals in the middle of a sentence.
CREATE OR REPLACE MACRO _nameless(text) AS regexp_replace(
    regexp_replace(text, '(\b[a-z]+,? )\p{Lu}\p{Ll}\pL*([ ''-]\p{Lu}\p{Ll}\pL*)*\b', '\1#', 'g'),
    '\b\p{Lu}\p{Ll}\pL*([ ''-]\p{Lu}\p{Ll}\pL*)+( [a-z])', '#\2', 'g');

-- A message without the parts that differ from run to run, so that one cause is one group.
-- A KeyError keeps its key, which is the cause.
CREATE OR REPLACE MACRO _cause(text) AS left(
    CASE WHEN starts_with(text, 'KeyError') THEN regexp_replace(text, '\d+', '#', 'g')
    ELSE _nameless(regexp_replace(text, '''[^'']*''|"[^"]*"|\S*[\d@]\S*', '#', 'g')) END, 120);

-- A tool's error often repeats an argument, which is no part of the cause. An HTTP status is.
CREATE OR REPLACE MACRO _call_cause(error, args) AS
    regexp_extract(error, '(?i)(?:^|http |status |code )\W?([45]\d\d)\b', 1) || _cause(list_reduce(
        list_prepend(error, list_filter(args->>'$.*', lambda value: length(value) >= 3)),
        lambda text, value: replace(text, value, '#')));

-- Cut between words and before any number, so that half a secret cannot slip past redaction.
CREATE OR REPLACE MACRO _clip(text, size) AS
    CASE WHEN length(text::VARCHAR) <= size THEN text::VARCHAR
    ELSE regexp_replace(left(text::VARCHAR, size), '[\d\s()+.-]*[^\s",]*$', '') || '…' END;

-- A JSON path, with list positions as [] and keys that are data (ids, dates, names) as *.
CREATE OR REPLACE MACRO _path(path) AS regexp_replace(
    regexp_replace(path, '\[\d+\]', '[]', 'g'),
    '\.("[^"]*[@ ][^"]*"|"?[^."\[]*(\d\d|@| )[^."\[]*"?|"?\d"?)', '.*', 'g');

-- Whether a path names one value and can be looked up. Keys in a trace may be anything.
CREATE OR REPLACE MACRO _plain(path) AS regexp_full_match(path, '\$(\.(\w+|"[\w-]+"))*');

CREATE OR REPLACE MACRO _type(type) AS CASE
    WHEN type = 'VARCHAR' THEN 'string' WHEN type IN ('UBIGINT', 'BIGINT', 'DOUBLE') THEN 'number'
    ELSE lower(type) END;
