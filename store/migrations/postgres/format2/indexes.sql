-- The last part of the migration to format 2, which runs once every folder has its new keys.

-- A table cannot be indexed while checks of its foreign key are waiting.
SET CONSTRAINTS ALL IMMEDIATE;

CREATE INDEX folders_top ON folders (tenant, id) WHERE parent IS NULL;
CREATE INDEX folders_parent ON folders (tenant, parent, id) WHERE parent IS NOT NULL;
CREATE INDEX folders_name ON folders (tenant, parent, name_key) WHERE name_key <> '';
CREATE INDEX folders_loose ON folders (tenant, parent, loose_key) WHERE loose_key IS NOT NULL;
CREATE INDEX folders_natural ON folders (tenant, parent, natural_key) WHERE natural_key <> '';
CREATE INDEX folders_ancestry ON folders (tenant, ancestry) WHERE ancestry IS NOT NULL;

UPDATE folder_texts t SET body = body || coalesce(chr(10) || f.name_plain, '') || coalesce(chr(10) || f.description_plain, '')
FROM folders f WHERE f.tenant = t.tenant AND f.id = t.id AND coalesce(f.name_plain, f.description_plain) IS NOT NULL;

ALTER TABLE holds ALTER COLUMN home SET NOT NULL;
CREATE INDEX holds_home ON holds (tenant, home) WHERE home IS NOT NULL;
