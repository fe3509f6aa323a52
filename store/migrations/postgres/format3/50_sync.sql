-- A tenant's Directus sync: who runs it, how far it is, and what an admin has asked of it.
CREATE TABLE syncs (
    tenant           text COLLATE "C" NOT NULL PRIMARY KEY,
    runner           text NOT NULL,
    lease_ends_at    bigint NOT NULL,
    state_version    text NOT NULL,
    progress         text NOT NULL, -- a SyncProgress, as JSON
    last_pass_at     bigint NOT NULL,
    accepted_deletes bigint NOT NULL,
    reset_requested  boolean NOT NULL
);

-- What one pass of the sync leaves for the next. Only the sync reads the values.
CREATE TABLE sync_entries (
    tenant text COLLATE "C" NOT NULL,
    name   text COLLATE "C" NOT NULL,
    value  text NOT NULL,
    PRIMARY KEY (tenant, name)
);
