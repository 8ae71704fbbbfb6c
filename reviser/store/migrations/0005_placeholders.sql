-- What redaction took out of requests, so that a value keeps its placeholder and can be restored.
CREATE TABLE _placeholders (placeholder VARCHAR, value VARCHAR);
