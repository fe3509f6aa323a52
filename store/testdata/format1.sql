-- Rows as format 1 stores them. This file never changes: every later folderd must open them whole.
INSERT INTO tenants (tenant, revision, nodes, access_epoch) VALUES ('a', 1, 62, 3);
INSERT INTO folders (tenant, id, parent, version, created_at, updated_at, ancestry, name, name_key, trimmed_key,
                     created_by, updated_by, description, description_key, tags, tags_key) VALUES
    ('a', '00000000-0000-4000-8000-000000000001', NULL, 1, 10, 10, '000001', 'Top', 'top', NULL, 'ann', 'ann', '', '', '', ''),
    ('a', '00000000-0000-4000-8000-000000000002', '00000000-0000-4000-8000-000000000001', 2, 10, 20, '000001000010',
     'Straße ', 'strasse ', 'strasse', 'ann', 'bob', 'Notes', 'notes', '
A
b
', '
a
b
');
INSERT INTO tombstones (tenant, id, parent) VALUES ('a', '00000000-0000-4000-8000-000000000003', '00000000-0000-4000-8000-000000000001');
INSERT INTO holds (tenant, folder, holder, count) VALUES ('a', '00000000-0000-4000-8000-000000000002', 'files', 42);
INSERT INTO changes (tenant, revision, id, made_at, kind, made_by, detail) VALUES
    ('a', 1, '00000000-0000-4000-8000-000000000011', 20, 6, 'bob',
     '{"roles":["r"],"admin":true,"ip":"::1","user_agent":"ua","origin":"o","credential":"c","delegate":"d","via":"mcp:folder_undo","undoes":"u","summary":"s","created":1,"updated":2,"moved":3,"deleted":4}');
INSERT INTO images (tenant, revision, position, folder, before_image, after_image) VALUES
    ('a', 1, 0, '00000000-0000-4000-8000-000000000002', 'null',
     '{"id":"00000000-0000-4000-8000-000000000002","parent":"00000000-0000-4000-8000-000000000001","name":"Straße ","description":"Notes","tags":["A","b"],"version":2,"created_at":10,"created_by":"ann","updated_at":20,"updated_by":"bob"}');
INSERT INTO requests (tenant, made_by, id, made_at, digest, reply) VALUES ('a', 'bob', 'r1', 20, 'digest', 'reply');
INSERT INTO tokens (tenant, id, hash, holder, roles, admin, delegate, all_tenants, made_at, expires_at, revoked_at) VALUES
    ('a', '00000000-0000-4000-8000-000000000021', 'hash', 'bob', '["r"]', true, false, false, 1, 2, 3);
INSERT INTO grants (tenant, id, subject, folder, actions, made_at, made_by) VALUES
    ('a', '00000000-0000-4000-8000-000000000022', 'role:r', '', 6, 1, 'ann');
INSERT INTO hidden_fields (tenant, id, subject, field) VALUES ('a', '00000000-0000-4000-8000-000000000023', 'role:r', 4);
