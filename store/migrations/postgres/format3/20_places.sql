-- This finds the folders with one parent and one loose name. A test of the plain column parent could also use
-- the index of children, which the planner takes to be as good until its statistics show a wide folder.
DROP INDEX folders_loose;
CREATE INDEX folders_place ON folders (tenant, coalesce(CAST(parent AS text), ''), coalesce(loose_key, name_key))
    WHERE name <> '';

-- The planner is to take any tenant for as large as the largest. If it expects a tenant to have one row, it
-- would as soon read all of that tenant's rows by the primary key as use the right index.
ALTER TABLE folders ALTER tenant SET (n_distinct = 1);
ALTER TABLE tombstones ALTER tenant SET (n_distinct = 1);
ALTER TABLE holds ALTER tenant SET (n_distinct = 1);
ALTER TABLE changes ALTER tenant SET (n_distinct = 1);
ALTER TABLE images ALTER tenant SET (n_distinct = 1);
ALTER TABLE grants ALTER tenant SET (n_distinct = 1);
