-- The first part of the migration to format 2. format2.go then derives the new keys, and runs indexes.sql.
--
-- Renaming trimmed_key and a tombstone's parent also makes the writes of a format 1 server fail, if
-- one is still running. It would not keep the tables below.

ALTER TABLE folders RENAME COLUMN trimmed_key TO loose_key; -- the name as it compares loosely, unless that is name_key
ALTER TABLE folders
    ADD COLUMN metadata          text COLLATE "C",                     -- a JSON object, or null for none
    ADD COLUMN natural_key       text COLLATE "C" NOT NULL DEFAULT '', -- sorts the name in natural order
    ADD COLUMN name_plain        text COLLATE "C",                     -- without accents, unless that is name_key
    ADD COLUMN description_plain text COLLATE "C";

-- Every row is about to be rewritten, and building an index anew is quicker than updating it.
DROP INDEX folders_top, folders_parent, folders_name, folders_trimmed, folders_ancestry;

-- The count stands apart so that a new child does not rewrite its parent's row. No row means 0.
CREATE TABLE child_counts (
    tenant text COLLATE "C" NOT NULL,
    folder uuid NOT NULL,
    count  bigint NOT NULL,
    PRIMARY KEY (tenant, folder)
) WITH (fillfactor = 70);
INSERT INTO child_counts SELECT tenant, parent, count(*) FROM folders WHERE parent IS NOT NULL GROUP BY tenant, parent;

-- An index over folders.metadata: each key, and the start of its value.
CREATE TABLE folder_metadata (
    tenant text COLLATE "C" NOT NULL,
    name   text COLLATE "C" NOT NULL,
    prefix text COLLATE "C" NOT NULL,
    folder uuid NOT NULL,
    PRIMARY KEY (tenant, name, prefix, folder)
);

-- A folder that comes back goes on from its last version, and loses its tombstone.
ALTER TABLE tombstones RENAME COLUMN parent TO last_parent;
ALTER TABLE tombstones
    ADD COLUMN version     bigint NOT NULL DEFAULT 1,
    ADD COLUMN merged_into uuid; -- the folder to which the id forwards
DELETE FROM tombstones t USING folders f WHERE f.tenant = t.tenant AND f.id = t.id;
UPDATE tombstones t SET version = coalesce((
    SELECT max(substring(i.before_image FROM ',"version":([0-9]+),"created_at"')::bigint)
    FROM images i WHERE i.tenant = t.tenant AND i.folder = t.id), 1);
CREATE INDEX tombstones_merged_into ON tombstones (tenant, merged_into) WHERE merged_into IS NOT NULL;

ALTER TABLE holds
    ADD COLUMN follows_merges bigint NOT NULL DEFAULT 0, -- 1 or 0
    ADD COLUMN home           uuid;                      -- the folder in the tree for which it counts
UPDATE holds SET home = folder;

-- On a side where the folder does not exist, the folder to which its id forwards.
ALTER TABLE images ADD COLUMN before_forward uuid, ADD COLUMN after_forward uuid;

ALTER TABLE tokens
    ADD COLUMN agent     boolean NOT NULL DEFAULT false,
    ADD COLUMN allowance bigint NOT NULL DEFAULT 0; -- read only for an agent

-- How many folders each user has changed under an allowance, minute by minute, in the last hour.
CREATE TABLE allowance_use (
    tenant  text COLLATE "C" NOT NULL,
    made_by text COLLATE "C" NOT NULL,
    charges bytea NOT NULL, -- allowance.go has the encoding
    PRIMARY KEY (tenant, made_by)
) WITH (fillfactor = 20);

CREATE TABLE proposals (
    tenant      text COLLATE "C" NOT NULL,
    id          uuid NOT NULL,
    state       bigint NOT NULL,           -- folder.v1.ProposalState; a pending one has lapsed once it expires
    made_at     bigint NOT NULL,
    expires_at  bigint NOT NULL,
    made_by     text COLLATE "C" NOT NULL,
    credential  text COLLATE "C" NOT NULL, -- the id of the author's token
    fingerprint text COLLATE "C" NOT NULL, -- the same for requests that ask for the same
    detail      text NOT NULL,             -- JSON
    PRIMARY KEY (tenant, id)
);
CREATE INDEX proposals_pending ON proposals (tenant, made_by) WHERE state = 1;

-- A proposal's request, effects and reply stand apart because they may be large.
CREATE TABLE proposal_parts (
    tenant   text COLLATE "C" NOT NULL,
    proposal uuid NOT NULL,
    part     text COLLATE "C" NOT NULL,
    content  bytea NOT NULL,
    PRIMARY KEY (tenant, proposal, part)
);

-- The proposal that a request became, or empty. Such a request has no reply of its own.
ALTER TABLE requests ADD COLUMN proposal text COLLATE "C" NOT NULL DEFAULT '';

-- No change that history has lost is later than this time. Format 1 did not record it, so it starts
-- just before the oldest change that is kept, or else now.
ALTER TABLE tenants ADD COLUMN pruned_through bigint NOT NULL DEFAULT 0;
UPDATE tenants t SET pruned_through = coalesce(
    (SELECT c.made_at - 1 FROM changes c WHERE c.tenant = t.tenant ORDER BY c.revision LIMIT 1),
    (extract(epoch FROM now()) * 1000000)::bigint)
WHERE revision > 0 AND NOT EXISTS (SELECT 1 FROM changes c WHERE c.tenant = t.tenant AND c.revision = 1);
