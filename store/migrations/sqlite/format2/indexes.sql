-- The last part of the migration to format 2, which runs once every folder has its new keys.

CREATE INDEX folders_loose ON folders (tenant, parent, loose_key) WHERE loose_key IS NOT NULL;
CREATE INDEX folders_natural ON folders (tenant, parent, natural_key) WHERE natural_key <> '';
-- With this, a page of some subtrees passes over the folders outside them without reading their rows.
-- Its predicate always holds. Without one, a query for a range of ancestries would scan this whole index.
CREATE INDEX folders_scope ON folders (tenant, id, ancestry) WHERE ancestry <> '';
CREATE INDEX holds_home ON holds (tenant, home);

-- The statistics stay fixed; the first migration says why.
DELETE FROM sqlite_stat1 WHERE tbl IN ('holds', 'format1_holds');
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('folders', 'folders_loose', '1000 1000 1 1'),
    ('folders', 'folders_natural', '1000000 1000000 10 1'),
    ('folders', 'folders_scope', '1000000 1000000 1 1'),
    ('child_counts', 'child_counts', '1000000 1000000 1'),
    ('folder_metadata', 'folder_metadata_value', '1000000 1000000 100000 1 1'),
    ('tombstones', 'tombstones_merged_into', '1000000 1000000 1'),
    ('holds', 'holds', '1000000 1000000 1 1'),
    ('holds', 'holds_home', '1000000 1000000 1');
ANALYZE sqlite_schema;
