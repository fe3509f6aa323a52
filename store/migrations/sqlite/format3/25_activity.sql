-- When a child last left the folder, or a file came or went, in microseconds, or 0. History gives the times that it still has.
ALTER TABLE child_counts ADD COLUMN last_event integer NOT NULL DEFAULT 0;

-- A damaged image must not stop the migration. A folder that lost its last child in format 1 has no row yet.
INSERT INTO child_counts (tenant, folder, count, last_event)
SELECT f.tenant, f.id, 0, max(c.made_at)
FROM (
    SELECT tenant, revision,
        CASE WHEN json_valid(before_image) THEN before_image ->> 'parent' END AS old_parent,
        CASE WHEN json_valid(after_image) THEN after_image ->> 'parent' END AS new_parent
    FROM images
) i
JOIN changes c ON c.tenant = i.tenant AND c.revision = i.revision
JOIN folders f ON f.tenant = i.tenant AND f.id = i.old_parent
WHERE i.old_parent <> coalesce(i.new_parent, '')
GROUP BY f.tenant, f.id
ON CONFLICT (tenant, folder) DO UPDATE SET last_event = excluded.last_event;
