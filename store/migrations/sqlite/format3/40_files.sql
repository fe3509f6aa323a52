-- The files that holders have listed. Their counts are kept in holds.
CREATE TABLE files (
    tenant     text NOT NULL,
    key        text NOT NULL, -- derived from holder and id
    holder     text NOT NULL,
    id         text NOT NULL,
    name       text NOT NULL,
    type       text NOT NULL,
    size       bigint NOT NULL,
    created_at bigint NOT NULL, -- 0 if it is not known
    wanted     text NOT NULL, -- a folder's id, or '' for the top
    reported   text NOT NULL, -- the same
    version    bigint NOT NULL,
    seen_at    bigint NOT NULL,
    pending    bigint NOT NULL -- 1 while wanted and reported differ after forwards, and otherwise 0
);
-- Keys are scattered. In an index of their own, new ones touch far fewer pages than whole rows would.
CREATE UNIQUE INDEX files_key ON files (tenant, key);
CREATE INDEX files_wanted ON files (tenant, wanted);
CREATE INDEX files_reported ON files (tenant, reported) WHERE wanted <> reported;
CREATE INDEX files_pending ON files (tenant, pending, key) WHERE pending = 1;

-- When a holder last saw that a file was gone, so that a late report does not list it again.
CREATE TABLE file_removals (
    tenant     text NOT NULL,
    key        text NOT NULL,
    seen_at    bigint NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (tenant, key)
) WITHOUT ROWID;
CREATE INDEX file_removals_expires_at ON file_removals (expires_at);

ALTER TABLE holds ADD COLUMN note text NOT NULL DEFAULT '';
-- For a hold that decides access, how many levels it reaches, its own included.
ALTER TABLE holds ADD COLUMN reach bigint NOT NULL DEFAULT 0;
CREATE INDEX holds_noted ON holds (tenant) WHERE note <> '' OR reach > 0;

INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('files', 'files_key', '1000000 1000000 1'),
    ('files', 'files_wanted', '1000000 1000000 10'),
    ('files', 'files_reported', '1000 1000 2'),
    ('files', 'files_pending', '1000 1000 1000 1'),
    ('file_removals', 'file_removals', '1000000 1000000 1'),
    ('holds', 'holds_noted', '10 10');
ANALYZE sqlite_schema;
