-- A revocation that is in force, and waits for its tenant's lock to be recorded in tokens and history.
CREATE TABLE revocations (
    tenant  text COLLATE "C" NOT NULL,
    token   uuid NOT NULL,
    made_at bigint NOT NULL,
    made_by text COLLATE "C" NOT NULL,
    detail  text NOT NULL, -- JSON, as in changes
    PRIMARY KEY (tenant, token)
);
