-- This grows whenever holds change, which the revision does not.
ALTER TABLE tenants ADD COLUMN reports bigint NOT NULL DEFAULT 0;

-- A user's writes of drafts and proposals take turns by locking the user's row.
CREATE TABLE authors (
    tenant  text NOT NULL,
    made_by text NOT NULL,
    PRIMARY KEY (tenant, made_by)
);

CREATE TABLE drafts (
    tenant     text NOT NULL,
    made_by    text NOT NULL,
    name       text NOT NULL,
    version    text NOT NULL, -- differs for each state of the draft
    made_at    bigint NOT NULL,
    expires_at bigint NOT NULL,
    detail     text NOT NULL, -- JSON
    content    blob NOT NULL, -- the change set, as JSON in gzip
    PRIMARY KEY (tenant, made_by, name)
);

ALTER TABLE proposals ADD COLUMN draft text NOT NULL DEFAULT ''; -- the name of the draft that it was
CREATE INDEX proposals_made_by ON proposals (tenant, made_by, expires_at);

-- The folders on which a person has lately rejected or left out an effect.
CREATE TABLE declines (
    tenant     text NOT NULL,
    folder     text NOT NULL,
    proposal   text NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (tenant, folder)
);
CREATE INDEX declines_expires_at ON declines (tenant, expires_at);
