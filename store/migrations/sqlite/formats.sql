-- The formats that the database has had. The first release reads this table with the library goose,
-- so it keeps that library's columns, and its row for format 0.
CREATE TABLE IF NOT EXISTS folderd_format (
    id         integer PRIMARY KEY AUTOINCREMENT,
    version_id bigint NOT NULL,
    is_applied integer NOT NULL,
    tstamp     timestamp DEFAULT (datetime('now'))
);
INSERT INTO folderd_format (version_id, is_applied) SELECT 0, true WHERE NOT EXISTS (SELECT 1 FROM folderd_format);
