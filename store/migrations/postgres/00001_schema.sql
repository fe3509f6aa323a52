-- Every key starts with the tenant, so that a tenant can live on one shard. Text is COLLATE "C",
-- which orders by code point as SQLite does. Times are microseconds since 1970.
--
-- A secondary index is partial even where its predicate holds for every row. Otherwise the planner,
-- believing a tenant to be tiny, may take it for its tenant column alone and scan the whole tenant.

-- +goose Up
CREATE TABLE tenants (
    tenant       text COLLATE "C" PRIMARY KEY,
    revision     bigint NOT NULL DEFAULT 0, -- of the newest change
    nodes        bigint NOT NULL DEFAULT 0, -- the last number used in an ancestry key
    access_epoch bigint NOT NULL DEFAULT 0  -- grows whenever someone's rights may have changed
) WITH (fillfactor = 20);

CREATE TABLE folders (
    tenant          text COLLATE "C" NOT NULL,
    id              uuid NOT NULL,
    parent          uuid,
    version         bigint NOT NULL,
    created_at      bigint NOT NULL,
    updated_at      bigint NOT NULL,
    ancestry        text COLLATE "C" NOT NULL,
    name            text COLLATE "C" NOT NULL,
    name_key        text COLLATE "C" NOT NULL, -- a _key is the folded text
    trimmed_key     text COLLATE "C",          -- name_key without outer spaces, if it has any
    created_by      text COLLATE "C" NOT NULL,
    updated_by      text COLLATE "C" NOT NULL,
    description     text COLLATE "C" NOT NULL,
    description_key text COLLATE "C" NOT NULL,
    tags            text COLLATE "C" NOT NULL, -- each between line feeds
    tags_key        text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, parent) REFERENCES folders DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX folders_top ON folders (tenant, id) WHERE parent IS NULL;
CREATE INDEX folders_parent ON folders (tenant, parent, id) WHERE parent IS NOT NULL;
CREATE INDEX folders_name ON folders (tenant, parent, name_key) WHERE name_key <> '';
CREATE INDEX folders_trimmed ON folders (tenant, parent, trimmed_key) WHERE trimmed_key IS NOT NULL;
CREATE INDEX folders_ancestry ON folders (tenant, ancestry) WHERE ancestry IS NOT NULL;

-- The searchable text stands apart so that a move does not rewrite its trigram index, which the
-- server adds at start if pg_trgm can be had.
CREATE TABLE folder_texts (
    tenant text COLLATE "C" NOT NULL,
    id     uuid NOT NULL,
    body   text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- Ids that were deleted, and where they were last. These outlive history.
CREATE TABLE tombstones (
    tenant text COLLATE "C" NOT NULL,
    id     uuid NOT NULL,
    parent uuid,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE holds (
    tenant text COLLATE "C" NOT NULL,
    folder uuid NOT NULL,
    holder text COLLATE "C" NOT NULL,
    count  bigint NOT NULL,
    PRIMARY KEY (tenant, folder, holder)
);

CREATE TABLE changes (
    tenant   text COLLATE "C" NOT NULL,
    revision bigint NOT NULL,
    id       uuid NOT NULL,
    made_at  bigint NOT NULL,
    kind     bigint NOT NULL, -- folder.v1.ChangeKind
    made_by  text COLLATE "C" NOT NULL,
    detail   text NOT NULL,   -- JSON
    PRIMARY KEY (tenant, revision)
);
CREATE INDEX changes_id ON changes (tenant, id) WHERE id IS NOT NULL;
CREATE INDEX changes_made_by ON changes (tenant, made_by, revision) WHERE made_by IS NOT NULL;

CREATE TABLE images (
    tenant       text COLLATE "C" NOT NULL,
    revision     bigint NOT NULL,
    position     bigint NOT NULL, -- in the change, from 0
    folder       uuid NOT NULL,
    before_image text NOT NULL,   -- JSON; null for a folder that was not there
    after_image  text NOT NULL,
    PRIMARY KEY (tenant, revision, position)
);
CREATE INDEX images_folder ON images (tenant, folder, revision) WHERE folder IS NOT NULL;

CREATE TABLE requests (
    tenant  text COLLATE "C" NOT NULL,
    made_by text COLLATE "C" NOT NULL,
    id      text COLLATE "C" NOT NULL,
    made_at bigint NOT NULL,
    digest  text NOT NULL,
    reply   bytea NOT NULL, -- the response message
    PRIMARY KEY (tenant, made_by, id)
);
CREATE INDEX requests_made_at ON requests (made_at);

CREATE TABLE tokens (
    tenant      text COLLATE "C" NOT NULL,
    id          uuid NOT NULL,
    hash        text COLLATE "C" NOT NULL, -- SHA-256 of the secret
    holder      text COLLATE "C" NOT NULL,
    roles       text NOT NULL,             -- JSON
    admin       boolean NOT NULL,
    delegate    boolean NOT NULL,
    all_tenants boolean NOT NULL,
    made_at     bigint NOT NULL,
    expires_at  bigint NOT NULL,           -- 0 for never
    revoked_at  bigint NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX tokens_hash ON tokens (hash);

CREATE TABLE grants (
    tenant  text COLLATE "C" NOT NULL,
    id      uuid NOT NULL,
    subject text COLLATE "C" NOT NULL, -- "user:" or "role:", and the name
    folder  text COLLATE "C" NOT NULL, -- an id, or empty for the top
    actions bigint NOT NULL,           -- bit n is folder.v1.Action n
    made_at bigint NOT NULL,
    made_by text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX grants_subject ON grants (tenant, subject);
CREATE INDEX grants_folder ON grants (tenant, folder);

CREATE TABLE hidden_fields (
    tenant  text COLLATE "C" NOT NULL,
    id      uuid NOT NULL,
    subject text COLLATE "C" NOT NULL,
    field   bigint NOT NULL, -- folder.v1.Field
    PRIMARY KEY (tenant, id)
);
