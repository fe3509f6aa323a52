-- This finds the folders with one parent and one loose name. The PostgreSQL migration explains its form.
DROP INDEX folders_loose;
CREATE INDEX folders_place ON folders (tenant, coalesce(CAST(parent AS text), ''), coalesce(loose_key, name_key))
    WHERE name <> '';
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES ('folders', 'folders_place', '1000000 1000000 10 1');
ANALYZE sqlite_schema;
