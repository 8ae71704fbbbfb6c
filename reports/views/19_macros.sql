-- A pattern with ranges for its classes of letters. DuckDB compiles a pattern several times in each
-- query, and the exact classes take longer than most queries do.
CREATE OR REPLACE MACRO _quick(pattern) AS
    replace(replace(pattern, '\pL', '[A-Za-zÀ-ÖØ-öø-\x{1fff}\x{3040}-\x{d7ff}]'), '\p{Ll}', '[a-zß-ɏά-ώа-џḀ-ỿ]');

-- Text without its names: words with capitals in the middle of a sentence.
CREATE OR REPLACE MACRO _nameless(text) AS regexp_replace(
    regexp_replace(text, _quick('(\b[a-z]+,? )\p{Lu}\p{Ll}\pL*([ ''-]\p{Lu}\p{Ll}\pL*)*\b'), '\1#', 'g'),
    _quick('\b\p{Lu}\p{Ll}\pL*([ ''-]\p{Lu}\p{Ll}\pL*)+( [a-z])'), '#\2', 'g');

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

-- A JSON path, with list positions as [] and keys that are data (ids, dates, addresses) as *.
CREATE OR REPLACE MACRO _path(path) AS regexp_replace(
    regexp_replace(path, '\[\d+\]', '[]', 'g'),
    '\.("[^"]*(\d\d|@)[^"]*"|[^."\[]*(\d\d|@)[^."\[]*|"\d"|\d\b)', '.*', 'g');

-- One key as a step of a path. A key that is data, or that no path can spell, is *.
CREATE OR REPLACE MACRO _step(key) AS CASE
    WHEN regexp_matches(key, '\d\d|@|^\d?$|["\\]|^\*$') OR length(key) > 60 THEN '.*'
    WHEN regexp_full_match(key, '\w+') THEN '.' || key ELSE '."' || key || '"' END;

-- Whether a path names one value and can be looked up. Keys in a trace may be anything.
CREATE OR REPLACE MACRO _plain(path) AS regexp_full_match(path, '\$(\.(\w+|"[\w -]+"))*');

-- The last key of a path, or '' if it has none.
CREATE OR REPLACE MACRO _last_key(path) AS
    trim(regexp_extract(path, '\.("[^"]*"|\w+)(\[\]|\.\*)*$', 1), '"');

-- How a date, time, id or amount is written, with its digits and letters masked. Of an address it
-- is the host, and other text has none.
CREATE OR REPLACE MACRO _format(text) AS CASE
    WHEN length(text) <= 40
        AND regexp_full_match(text, '[^a-zA-Z]*(\w{0,9}\W+)?\d[\d\W]*([a-zA-Z]{1,3}[\d\W]*){0,2}')
    THEN regexp_replace(regexp_replace(regexp_replace(text, '[a-zA-Z]+', 'a', 'g'),
        '^\d{4}([-/.]\d\d?[-/.]\d)', 'Y\1'), '\d+', '9', 'g')
    WHEN length(text) <= 200
    THEN nullif(regexp_extract(text, '^[^@\s]+(@[\w.-]+)$', 1) || regexp_extract(text, '^\w+://[\w.-]+'), '') END;

-- A value's format if it has one, and otherwise its type.
CREATE OR REPLACE MACRO _form(type, format) AS CASE
    WHEN starts_with(format, '@') THEN 'email' WHEN contains(format, '://') THEN 'url'
    ELSE coalesce(format, type) END;

-- The order of magnitude of an amount. Zero has none, and nor has a number that only names a thing.
CREATE OR REPLACE MACRO _magnitude(name, text) AS CASE
    WHEN regexp_full_match(text, '-?(0|[1-9]\d{0,17})(\.\d+)?') AND TRY_CAST(text AS DOUBLE) <> 0
        AND NOT regexp_matches(name, '(?i:(^|[\W_])(id|row|number|no|seq|index|offset|page|code)s?)$|[a-z](Id|ID|Number)s?$')
    THEN log10(abs(text::DOUBLE)) END;

-- The logarithm of the chance that all `hits` among `total` runs fall within a given `part` of them.
CREATE OR REPLACE MACRO _log_chance(hits, part, total) AS
    lgamma(part + 1) - lgamma(greatest(part - hits, 0) + 1) - lgamma(total + 1) + lgamma(greatest(total - hits, 0) + 1);

CREATE OR REPLACE MACRO _type(type) AS CASE
    WHEN type = 'VARCHAR' THEN 'string' WHEN type IN ('UBIGINT', 'BIGINT', 'DOUBLE') THEN 'number'
    ELSE lower(type) END;
