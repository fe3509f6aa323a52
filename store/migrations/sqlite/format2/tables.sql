-- The tables and columns are those of the PostgreSQL migration, which explains them.

DROP INDEX folders_trimmed;
ALTER TABLE folders RENAME COLUMN trimmed_key TO loose_key;
ALTER TABLE folders ADD COLUMN metadata text;
ALTER TABLE folders ADD COLUMN natural_key text NOT NULL DEFAULT '';
ALTER TABLE folders ADD COLUMN name_plain text;
ALTER TABLE folders ADD COLUMN description_plain text;

DROP TRIGGER folder_texts_insert;
DROP TRIGGER folder_texts_update;
CREATE TRIGGER folder_texts_insert AFTER INSERT ON folders BEGIN
    INSERT INTO folder_texts (rowid, body) VALUES (new.seq, new.name_key || char(10) || new.description_key || new.tags_key ||
        coalesce(char(10) || new.name_plain, '') || coalesce(char(10) || new.description_plain, ''));
END;
CREATE TRIGGER folder_texts_update AFTER UPDATE OF name_key, description_key, tags_key, name_plain, description_plain ON folders
WHEN (new.name_key, new.description_key, new.tags_key, new.name_plain, new.description_plain) IS NOT
     (old.name_key, old.description_key, old.tags_key, old.name_plain, old.description_plain) BEGIN
    UPDATE folder_texts SET body = new.name_key || char(10) || new.description_key || new.tags_key ||
        coalesce(char(10) || new.name_plain, '') || coalesce(char(10) || new.description_plain, '')
    WHERE rowid = new.seq;
END;

CREATE TABLE child_counts (
    tenant text NOT NULL,
    folder text NOT NULL,
    count  integer NOT NULL,
    PRIMARY KEY (tenant, folder)
) WITHOUT ROWID;
INSERT INTO child_counts SELECT tenant, parent, count(*) FROM folders WHERE parent IS NOT NULL GROUP BY tenant, parent;

CREATE TABLE folder_metadata (
    tenant text NOT NULL,
    name   text NOT NULL,
    prefix text NOT NULL,
    folder text NOT NULL
);
CREATE UNIQUE INDEX folder_metadata_value ON folder_metadata (tenant, name, prefix, folder);

ALTER TABLE tombstones RENAME COLUMN parent TO last_parent;
ALTER TABLE tombstones ADD COLUMN version integer NOT NULL DEFAULT 1;
ALTER TABLE tombstones ADD COLUMN merged_into text;
DELETE FROM tombstones WHERE EXISTS (SELECT 1 FROM folders f WHERE f.tenant = tombstones.tenant AND f.id = tombstones.id);
UPDATE tombstones SET version = coalesce((
    SELECT max(i.before_image ->> 'version') FROM images i
    WHERE i.tenant = tombstones.tenant AND i.folder = tombstones.id AND json_valid(i.before_image)), 1);
CREATE INDEX tombstones_merged_into ON tombstones (tenant, merged_into) WHERE merged_into IS NOT NULL;

ALTER TABLE holds RENAME TO format1_holds;
CREATE TABLE holds (
    tenant         text NOT NULL,
    folder         text NOT NULL,
    holder         text NOT NULL,
    count          integer NOT NULL,
    follows_merges integer NOT NULL,
    home           text NOT NULL,
    PRIMARY KEY (tenant, folder, holder)
) WITHOUT ROWID;
INSERT INTO holds SELECT tenant, folder, holder, count, 0, folder FROM format1_holds;
DROP TABLE format1_holds;

ALTER TABLE images ADD COLUMN before_forward text;
ALTER TABLE images ADD COLUMN after_forward text;

ALTER TABLE tokens ADD COLUMN agent integer NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN allowance integer NOT NULL DEFAULT 0;

CREATE TABLE allowance_use (
    tenant  text NOT NULL,
    made_by text NOT NULL,
    charges blob NOT NULL,
    PRIMARY KEY (tenant, made_by)
) WITHOUT ROWID;

CREATE TABLE proposals (
    tenant      text NOT NULL,
    id          text NOT NULL,
    state       integer NOT NULL,
    made_at     integer NOT NULL,
    expires_at  integer NOT NULL,
    made_by     text NOT NULL,
    credential  text NOT NULL,
    fingerprint text NOT NULL,
    detail      text NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX proposals_pending ON proposals (tenant, made_by) WHERE state = 1;

CREATE TABLE proposal_parts (
    tenant   text NOT NULL,
    proposal text NOT NULL,
    part     text NOT NULL,
    content  blob NOT NULL,
    PRIMARY KEY (tenant, proposal, part)
);

ALTER TABLE requests ADD COLUMN proposal text NOT NULL DEFAULT '';

ALTER TABLE tenants ADD COLUMN pruned_through integer NOT NULL DEFAULT 0;
UPDATE tenants SET pruned_through = coalesce(
    (SELECT c.made_at - 1 FROM changes c WHERE c.tenant = tenants.tenant ORDER BY c.revision LIMIT 1),
    unixepoch() * 1000000)
WHERE revision > 0 AND NOT EXISTS (SELECT 1 FROM changes c WHERE c.tenant = tenants.tenant AND c.revision = 1);
