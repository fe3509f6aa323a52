-- The files that holders have listed. Their counts are kept in holds.
CREATE TABLE files (
    tenant     text COLLATE "C" NOT NULL,
    key        uuid NOT NULL, -- derived from holder and id
    holder     text NOT NULL,
    id         text NOT NULL,
    name       text NOT NULL,
    type       text NOT NULL,
    size       bigint NOT NULL,
    created_at bigint NOT NULL, -- 0 if it is not known
    wanted     text COLLATE "C" NOT NULL, -- a folder's id, or '' for the top
    reported   text COLLATE "C" NOT NULL, -- the same
    version    bigint NOT NULL,
    seen_at    bigint NOT NULL,
    pending    bigint NOT NULL, -- 1 while wanted and reported differ after forwards, and otherwise 0
    PRIMARY KEY (tenant, key)
);
CREATE INDEX files_wanted ON files (tenant, wanted);
CREATE INDEX files_reported ON files (tenant, reported) WHERE wanted <> reported;
CREATE INDEX files_pending ON files (tenant, pending, key) WHERE pending = 1;

-- When a holder last saw that a file was gone, so that a late report does not list it again.
CREATE TABLE file_removals (
    tenant     text COLLATE "C" NOT NULL,
    key        uuid NOT NULL,
    seen_at    bigint NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX file_removals_expires_at ON file_removals (expires_at);

ALTER TABLE holds ADD COLUMN note text NOT NULL DEFAULT '';
-- For a hold that decides access, how many levels it reaches, its own included.
ALTER TABLE holds ADD COLUMN reach bigint NOT NULL DEFAULT 0;
CREATE INDEX holds_noted ON holds (tenant) WHERE note <> '' OR reach > 0;

ALTER TABLE files ALTER tenant SET (n_distinct = 1);
ALTER TABLE file_removals ALTER tenant SET (n_distinct = 1);
