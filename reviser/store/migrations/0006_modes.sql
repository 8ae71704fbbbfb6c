-- `call_ids` are the model calls that a stepwise or hybrid run made.
ALTER TABLE _runs ADD COLUMN call_ids VARCHAR[];
ALTER TABLE _runs ADD COLUMN precondition_calls JSON;

ALTER TABLE _requests ADD COLUMN turns JSON;

-- `blocks` is the reply in the provider's own form, which the next turn must send back unchanged.
ALTER TABLE _model_calls ADD COLUMN tool_calls JSON;
ALTER TABLE _model_calls ADD COLUMN blocks JSON;

-- For a run with no expectation: a hash of what a revision must keep as it is.
ALTER TABLE _runs ADD COLUMN behaviour VARCHAR;

-- Whether a recording answered the run's calls.
ALTER TABLE _runs ADD COLUMN replayed BOOLEAN;

-- A hash of the preconditions, since a run under others is no longer current.
ALTER TABLE _plans ADD COLUMN preconditions VARCHAR;
ALTER TABLE _runs ADD COLUMN preconditions VARCHAR;
