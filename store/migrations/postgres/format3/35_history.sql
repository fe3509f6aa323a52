-- A row says that an undo took back a change, or a part of it.
CREATE TABLE undos (
    tenant    text COLLATE "C" NOT NULL,
    revision  bigint NOT NULL, -- of the change
    undone_at bigint NOT NULL, -- the revision of the undo
    partly    bigint NOT NULL, -- 1 or 0
    PRIMARY KEY (tenant, revision, undone_at)
);

-- The revisions at which a grant or a hidden field has been in force. A row outlives its record.
CREATE TABLE access_spans (
    tenant  text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    id      uuid NOT NULL, -- of the grant or hidden field
    folder  text COLLATE "C" NOT NULL,
    actions bigint NOT NULL, -- 0 for a hidden field
    field   bigint NOT NULL, -- 0 for a grant
    since   bigint NOT NULL,
    until   bigint NOT NULL, -- 0 while it is in force
    PRIMARY KEY (tenant, subject, id)
);

-- This finds a deleted folder by its path. Its condition, which always holds, keeps other queries from using it.
CREATE INDEX tombstones_parent ON tombstones (tenant, coalesce(CAST(last_parent AS text), '')) WHERE version >= 0;

-- Earlier formats name the change only in an undo of one change.
INSERT INTO undos
SELECT u.tenant, c.revision, u.revision,
    CASE WHEN EXISTS (
        SELECT 1 FROM images i WHERE i.tenant = c.tenant AND i.revision = c.revision AND NOT EXISTS (
            SELECT 1 FROM images j WHERE j.tenant = i.tenant AND j.folder = i.folder AND j.revision = u.revision)
    ) THEN 1 ELSE 0 END
FROM changes u JOIN changes c ON c.tenant = u.tenant AND c.id = CAST(substring(u.detail FROM '"undoes":"([0-9a-f-]{36})"') AS uuid)
WHERE u.kind = 6;

-- Earlier formats tell of access only in the summaries of changes: 'made grant ID of ...', and
-- 'showed FIELD to "SUBJECT" again'. A hidden field counts as hidden from the start.
WITH summaries AS MATERIALIZED (
    SELECT tenant, revision, id, CAST(substring(detail FROM '"summary":("(?:[^"\\]|\\.)*")') AS json) #>> '{}' AS summary
    FROM changes WHERE kind = 7
), made AS MATERIALIZED (
    SELECT tenant, revision, substr(summary, 12, 36) AS id FROM summaries WHERE summary LIKE 'made grant %'
), fields (field, prefix) AS (
    VALUES (4, 'showed description to "'), (5, 'showed tags to "'), (8, 'showed created_by to "'),
        (10, 'showed updated_by to "'), (14, 'showed metadata to "')
)
INSERT INTO access_spans
SELECT g.tenant, g.subject, g.id, g.folder, g.actions, 0, coalesce(m.revision, 0), 0
FROM grants g LEFT JOIN made m ON m.tenant = g.tenant AND m.id = CAST(g.id AS text)
UNION ALL
SELECT tenant, subject, id, '', 0, field, 0, 0 FROM hidden_fields
UNION ALL
SELECT s.tenant,
    replace(replace(
        substr(s.summary, length(f.prefix) + 1, length(s.summary) - length(f.prefix) - length('" again')),
        '\"', '"'), '\\', '\'),
    s.id, '', 0, f.field, 0, s.revision
FROM summaries s JOIN fields f ON substr(s.summary, 1, length(f.prefix)) = f.prefix;

ALTER TABLE undos ALTER tenant SET (n_distinct = 1);
