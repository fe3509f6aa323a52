-- The tables and columns are those of the PostgreSQL migration, which explains them.

-- +goose Up
CREATE TABLE tenants (
    tenant       text PRIMARY KEY,
    revision     integer NOT NULL DEFAULT 0,
    nodes        integer NOT NULL DEFAULT 0,
    access_epoch integer NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE folders (
    seq             integer PRIMARY KEY, -- ties the row to folder_texts
    tenant          text NOT NULL,
    id              text NOT NULL,
    parent          text,
    version         integer NOT NULL,
    created_at      integer NOT NULL,
    updated_at      integer NOT NULL,
    ancestry        text NOT NULL,
    name            text NOT NULL,
    name_key        text NOT NULL,
    trimmed_key     text,
    created_by      text NOT NULL,
    updated_by      text NOT NULL,
    description     text NOT NULL,
    description_key text NOT NULL,
    tags            text NOT NULL,
    tags_key        text NOT NULL,
    FOREIGN KEY (tenant, parent) REFERENCES folders (tenant, id) DEFERRABLE INITIALLY DEFERRED
);
CREATE UNIQUE INDEX folders_id ON folders (tenant, id);
CREATE INDEX folders_parent ON folders (tenant, parent, id);
CREATE INDEX folders_name ON folders (tenant, parent, name_key);
CREATE INDEX folders_trimmed ON folders (tenant, parent, trimmed_key) WHERE trimmed_key IS NOT NULL;
CREATE INDEX folders_ancestry ON folders (tenant, ancestry);

CREATE VIRTUAL TABLE folder_texts USING fts5 (
    body, content = '', contentless_delete = 1, detail = none, tokenize = 'trigram case_sensitive 1'
);
-- +goose StatementBegin
CREATE TRIGGER folder_texts_insert AFTER INSERT ON folders BEGIN
    INSERT INTO folder_texts (rowid, body) VALUES (new.seq, new.name_key || char(10) || new.description_key || new.tags_key);
END;
CREATE TRIGGER folder_texts_update AFTER UPDATE OF name_key, description_key, tags_key ON folders
WHEN (new.name_key, new.description_key, new.tags_key) <> (old.name_key, old.description_key, old.tags_key) BEGIN
    UPDATE folder_texts SET body = new.name_key || char(10) || new.description_key || new.tags_key WHERE rowid = new.seq;
END;
CREATE TRIGGER folder_texts_delete AFTER DELETE ON folders BEGIN
    DELETE FROM folder_texts WHERE rowid = old.seq;
END;
-- +goose StatementEnd

CREATE TABLE tombstones (
    tenant text NOT NULL,
    id     text NOT NULL,
    parent text,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;

CREATE TABLE holds (
    tenant text NOT NULL,
    folder text NOT NULL,
    holder text NOT NULL,
    count  integer NOT NULL,
    PRIMARY KEY (tenant, folder, holder)
) WITHOUT ROWID;

CREATE TABLE changes (
    tenant   text NOT NULL,
    revision integer NOT NULL,
    id       text NOT NULL,
    made_at  integer NOT NULL,
    kind     integer NOT NULL,
    made_by  text NOT NULL,
    detail   text NOT NULL,
    PRIMARY KEY (tenant, revision)
) WITHOUT ROWID;
CREATE INDEX changes_id ON changes (tenant, id);
CREATE INDEX changes_made_by ON changes (tenant, made_by, revision);

CREATE TABLE images (
    tenant       text NOT NULL,
    revision     integer NOT NULL,
    position     integer NOT NULL,
    folder       text NOT NULL,
    before_image text NOT NULL,
    after_image  text NOT NULL,
    PRIMARY KEY (tenant, revision, position)
) WITHOUT ROWID;
CREATE INDEX images_folder ON images (tenant, folder, revision);

CREATE TABLE requests (
    tenant  text NOT NULL,
    made_by text NOT NULL,
    id      text NOT NULL,
    made_at integer NOT NULL,
    digest  text NOT NULL,
    reply   blob NOT NULL,
    PRIMARY KEY (tenant, made_by, id)
);
CREATE INDEX requests_made_at ON requests (made_at);

CREATE TABLE tokens (
    tenant      text NOT NULL,
    id          text NOT NULL,
    hash        text NOT NULL,
    holder      text NOT NULL,
    roles       text NOT NULL,
    admin       integer NOT NULL,
    delegate    integer NOT NULL,
    all_tenants integer NOT NULL,
    made_at     integer NOT NULL,
    expires_at  integer NOT NULL,
    revoked_at  integer NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX tokens_hash ON tokens (hash);

CREATE TABLE grants (
    tenant  text NOT NULL,
    id      text NOT NULL,
    subject text NOT NULL,
    folder  text NOT NULL,
    actions integer NOT NULL,
    made_at integer NOT NULL,
    made_by text NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX grants_subject ON grants (tenant, subject);
CREATE INDEX grants_folder ON grants (tenant, folder);

CREATE TABLE hidden_fields (
    tenant  text NOT NULL,
    id      text NOT NULL,
    subject text NOT NULL,
    field   integer NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- Fixed statistics, which describe one big tenant, give the same plans at every size. Without them
-- SQLite takes "tenant = ?" to be selective. Do not run ANALYZE on this database.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('folders', 'folders_id', '1000000 1000000 1'),
    ('folders', 'folders_parent', '1000000 1000000 10 1'),
    ('folders', 'folders_name', '1000000 1000000 10 1'),
    ('folders', 'folders_trimmed', '1000 1000 1 1'),
    ('folders', 'folders_ancestry', '1000000 1000000 1'),
    ('tombstones', 'tombstones', '1000000 1000000 1'),
    ('holds', 'holds', '1000000 1000000 1 1'),
    ('changes', 'changes', '1000000 1000000 1'),
    ('changes', 'changes_id', '1000000 1000000 1'),
    ('changes', 'changes_made_by', '1000000 1000000 10000 1'),
    ('images', 'images', '1000000 1000000 10 1'),
    ('images', 'images_folder', '1000000 1000000 3 1');
ANALYZE sqlite_schema;
