-- A revocation that is in force, and waits for its tenant's lock to be recorded in tokens and history.
-- Only a backup and a database in memory use this table. Any other keeps its revocations in files beside it.
CREATE TABLE revocations (
    tenant  text NOT NULL,
    token   text NOT NULL,
    made_at bigint NOT NULL,
    made_by text NOT NULL,
    detail  text NOT NULL, -- JSON, as in changes
    PRIMARY KEY (tenant, token)
);
