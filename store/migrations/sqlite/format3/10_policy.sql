-- The rules that bind every process on this database, in every tenant. The table has exactly one row.
CREATE TABLE tree_policy (
    id              integer PRIMARY KEY CHECK (id = 1),
    unique_names    boolean NOT NULL,
    cascade_deletes text NOT NULL CHECK (cascade_deletes IN ('request', 'never', 'always'))
);
INSERT INTO tree_policy VALUES (1, false, 'request');
