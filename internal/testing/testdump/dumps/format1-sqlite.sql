PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE folderd_format (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO folderd_format VALUES (1,0,1,'2026-12-30 03:21:28');
INSERT INTO folderd_format VALUES (2,1,1,'2026-12-30 03:21:28');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('folderd_format',2);
CREATE TABLE tenants (
    tenant       text PRIMARY KEY,
    revision     integer NOT NULL DEFAULT 0,
    nodes        integer NOT NULL DEFAULT 0,
    access_epoch integer NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO tenants VALUES ('cycle',3,4,2);
INSERT INTO tenants VALUES ('default',16,23,10);
INSERT INTO tenants VALUES ('wrong-ancestry',2,4,1);
CREATE TABLE folders (
    seq             integer PRIMARY KEY, -- ties the row to folder_texts
    tenant          text NOT NULL,
    id              text NOT NULL,
    parent          text,
    version         integer NOT NULL,
    created_at      integer NOT NULL,
    updated_at      integer NOT NULL,
    ancestry        text NOT NULL,
    name            text NOT NULL,
    name_key        text NOT NULL,
    trimmed_key     text,
    created_by      text NOT NULL,
    updated_by      text NOT NULL,
    description     text NOT NULL,
    description_key text NOT NULL,
    tags            text NOT NULL,
    tags_key        text NOT NULL,
    FOREIGN KEY (tenant, parent) REFERENCES folders (tenant, id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO folders VALUES (1,'default','01a2c4f7-9460-755f-ab00-4bfde8f53d55',NULL,1,1798600889439576,1798600889439576,'000001','odd','odd',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (3,'default','01a2c4f7-9460-7574-9067-12a14cfc4e6d',NULL,1,1798600889439576,1798600889439576,'000003','held','held',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (4,'default','01a2c4f7-9460-75a0-9c4d-c5a636d2e6ae',NULL,1,1798600889439576,1798600889439576,'000004','Archive','archive',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (6,'default','01a2c4f7-9460-760c-a03e-4c63f5bb1c16',NULL,2,1798600889439576,1798600889799694,'000006','Plans','plans',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (7,'default','01a2c4f7-9460-7613-958b-e83da89e5194',NULL,1,1798600889439576,1798600889439576,'000007','Pics','pics',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (9,'default','01a2c4f7-9460-7626-b4e5-bcb995d25597','01a2c4f7-9460-75a0-9c4d-c5a636d2e6ae',2,1798600889439576,1798600889815544,'000004000009','2024','2024',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (10,'default','01a2c4f7-9460-7635-99c9-334be99b0a45','01a2c4f7-9460-7613-958b-e83da89e5194',1,1798600889439576,1798600889439576,'00000700000A','Summer','summer',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (11,'default','01a2c4f7-946e-75fd-aa33-7f901a1a3ff2','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000B',' Straße ',' strasse ','strasse','admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (12,'default','01a2c4f7-946e-7639-ba3c-59fc6616c45d','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000C','Maße','masse',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (13,'default','01a2c4f7-946e-763f-8302-1512bf4d7fbd','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000D','Bob’s – files','bob’s – files',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (14,'default','01a2c4f7-946e-764d-8982-c08572a699a1','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000E','été','été',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (15,'default','01a2c4f7-946e-76d9-bd00-dfd476d07482','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000F','a/b','a/b',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (16,'default','01a2c4f7-946e-76dc-8d16-364b15cff185','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000G','Twin','twin',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (17,'default','01a2c4f7-946e-76e0-bd2d-77e9ca401175','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000H','Twin','twin',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (18,'default','01a2c4f7-946e-76e3-9fa4-13c20cd93bff','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000I','第１０章','第１０章',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (19,'default','01a2c4f7-946e-76f3-aaa4-dcfd140600ca','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889454244,1798600889454244,'00000100000J','第２章','第２章',NULL,'admin','admin','Café','café','
Ü
','
ü
');
INSERT INTO folders VALUES (20,'default','01a2c4f7-947b-7151-9b0e-1883d96a5b49','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889465011,1798600889465011,'00000100000K','​','​',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (21,'default','01a2c4f7-947b-71a5-8d01-c5937d03dc2a','01a2c4f7-9460-755f-ab00-4bfde8f53d55',1,1798600889465011,1798600889465011,'00000100000L','..','..',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (22,'default','01a2c4f7-9460-756e-8261-90e7c5ffd003',NULL,2,1798600889439576,1798600889869185,'00000M','back','back',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (23,'default','01a2c4f7-9628-7106-8a54-b6fc740a5942',NULL,1,1798600889895468,1798600889895468,'00000N','once','once',NULL,'admin','admin','','','','');
INSERT INTO folders VALUES (24,'wrong-ancestry','00000000-0000-4000-8000-000000000001',NULL,1,1798600890079308,1798600890079308,'000001','Public','public',NULL,'operator','operator','','','','');
INSERT INTO folders VALUES (25,'wrong-ancestry','00000000-0000-4000-8000-000000000002',NULL,1,1798600890079308,1798600890079308,'000002','Private','private',NULL,'operator','operator','','','','');
INSERT INTO folders VALUES (26,'wrong-ancestry','00000000-0000-4000-8000-000000000003','00000000-0000-4000-8000-000000000002',2,1798600890079308,1798600890212425,'000002000003','A','a',NULL,'operator','operator','a fresh one','a fresh one','','');
INSERT INTO folders VALUES (27,'wrong-ancestry','00000000-0000-4000-8000-000000000004','00000000-0000-4000-8000-000000000003',1,1798600890079308,1798600890079308,'000001000003000004','secret','secret',NULL,'operator','operator','','','','');
INSERT INTO folders VALUES (28,'cycle','00000000-0000-4000-8000-000000000001',NULL,1,1798600890395975,1798600890395975,'000001','Public','public',NULL,'operator','operator','','','','');
INSERT INTO folders VALUES (29,'cycle','00000000-0000-4000-8000-000000000002','00000000-0000-4000-8000-000000000004',2,1798600890395975,1798600890659644,'000001000003000004000002','Private','private',NULL,'operator','operator','','','','');
INSERT INTO folders VALUES (30,'cycle','00000000-0000-4000-8000-000000000003','00000000-0000-4000-8000-000000000002',2,1798600890395975,1798600890534364,'000001000003000004000002000003','A','a',NULL,'operator','operator','a fresh one','a fresh one','','');
INSERT INTO folders VALUES (31,'cycle','00000000-0000-4000-8000-000000000004','00000000-0000-4000-8000-000000000003',1,1798600890395975,1798600890395975,'000001000003000004','secret','secret',NULL,'operator','operator','','','','');
CREATE VIRTUAL TABLE folder_texts USING fts5 (
    body, content = '', contentless_delete = 1, detail = none, tokenize = 'trigram case_sensitive 1'
);
DELETE FROM folder_texts_data;
INSERT INTO folder_texts_data VALUES (1,X'1C813D');
INSERT INTO folder_texts_data VALUES (10,X'00000000FF000001010B12000B010101010101040A020101020200000903010103030000020401010404000001050101050501010106010106060000010701010707000001080101080801010409010109090000010A01010A0A0101040B01010B0B000001');
INSERT INTO folder_texts_data VALUES (137438953473,X'000000C90430303234090103323032090202340A09010361636B02020266740602027263040103626163020103636869040402026B0A020202730A07010364640A0102027261060103656C64030202720A0A0103667473060103676F6E05010368656C030202696C080301760401036963730702026C6408020276650401036C640A030501036D65720A02026D650A01036E650A0501036F64640102026E65050103706963070103726166060202636804010373756D0A010374730A060103756D6D0A010376650A040406060506050506070505060506050606060504060505070605060605060605060606');
INSERT INTO folder_texts_data VALUES (274877906945,X'0000016104300A63610B01010101010101010203C3BC0A0B01010101010101010103200A630B020266690D020273740B0204E28093200D01032F620A0F0103612F620F020366C3A90B0101010101010101020273730B010103620A630F02026F620D0204E28099730D01036361660B01010101010101010103650A630C0202200A0B0202730A0D010366696C0D0203C3A90A0B01010101010101010103696C650D02026E0A100101036C65730D01036D61730C01036E0A63100101056F62E280990D01037261730B0103730A630D020420E280930D0202650A0C0301200B020273650B01020274720B01037472610B0202776910010203C3A90A0E010377696E10010104C3A90A630E0402C3BC0B0101010101010101030374C3A90E0105E2809320660D03039973200D0105E7ABA00A6312010208ACACEFBC91EFBC9012060492E7ABA0130107EFBC90E7ABA00A12030791EFBC90E7ABA012030592E7ABA00A13040E0E0605050706060E060605070E060505060E0606060607080606070504060506060607070D060806090B070A0A');
INSERT INTO folder_texts_data VALUES (412316860417,X'0000000A04302E2E0A1504');
INSERT INTO folder_texts_data VALUES (549755813889,X'0000001C0430616E730601036C616E0601036E730A060103706C610604060606');
INSERT INTO folder_texts_data VALUES (687194767361,X'0000003704300A7365050103636F6E050103650A73050202636F050103676F6E0501036E650A0501036F6E640503016505010373656305040606060506060604');
INSERT INTO folder_texts_data VALUES (824633720833,X'00000016043061636B160103626163160103636B0A16040606');
INSERT INTO folder_texts_data VALUES (962072674305,X'00000016043063650A1701036E63651701036F6E6317040606');
INSERT INTO folder_texts_data VALUES (1099511627777,X'000000600430617465190103626C691801036372651B01036563721B0202740A1B010369630A18020276611901036C696318010370726919020275621801037265741B020269761901037365631B010374650A19010375626C1801037661741904060606060506050606050605060606');
INSERT INTO folder_texts_data VALUES (1236950581249,X'0000004404300A61201A01032066721A02026F6E1A0103610A611A020220661A01036573681A01036672651A010368206F1A01036F6E651A01037265731A01037368201A0406060506050606060606');
INSERT INTO folder_texts_data VALUES (1374389534721,X'0000006004306174651D0103626C691C01036372651F01036563721F0202740A1F010369630A1C020276611D01036C69631C01037072691D020275621C01037265741F020269761D01037365631F010374650A1D010375626C1C01037661741D04060606060506050606050605060606');
INSERT INTO folder_texts_data VALUES (1511828488193,X'0000004404300A61201E01032066721E02026F6E1E0103610A611E020220661E01036573681E01036672651E010368206F1E01036F6E651E01037265731E01037368201E0406060506050606060606');
INSERT INTO folder_texts_data VALUES (9007336693694464,X'04000000000000040000000000000000000000020000000000000000000000050000000600000000000000080000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
INSERT INTO folder_texts_data VALUES (9007886449508352,X'04000000000000010000000000000000000000000000000000000000000000050000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
INSERT INTO folder_texts_data VALUES (9008298766368768,X'040000000000000100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001A0000000000000000000000000000000000000000');
INSERT INTO folder_texts_data VALUES (9008573644275712,X'04000000000000010000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001E00000000');
DELETE FROM folder_texts_idx;
INSERT INTO folder_texts_idx VALUES (1,X'',2);
INSERT INTO folder_texts_idx VALUES (2,X'',2);
INSERT INTO folder_texts_idx VALUES (3,X'',2);
INSERT INTO folder_texts_idx VALUES (4,X'',2);
INSERT INTO folder_texts_idx VALUES (5,X'',2);
INSERT INTO folder_texts_idx VALUES (6,X'',2);
INSERT INTO folder_texts_idx VALUES (7,X'',2);
INSERT INTO folder_texts_idx VALUES (8,X'',2);
INSERT INTO folder_texts_idx VALUES (9,X'',2);
INSERT INTO folder_texts_idx VALUES (10,X'',2);
INSERT INTO folder_texts_idx VALUES (11,X'',2);
DELETE FROM folder_texts_docsize;
INSERT INTO folder_texts_docsize VALUES (1,X'02',1);
INSERT INTO folder_texts_docsize VALUES (3,X'03',1);
INSERT INTO folder_texts_docsize VALUES (4,X'06',1);
INSERT INTO folder_texts_docsize VALUES (6,X'04',4);
INSERT INTO folder_texts_docsize VALUES (7,X'03',1);
INSERT INTO folder_texts_docsize VALUES (9,X'03',1);
INSERT INTO folder_texts_docsize VALUES (10,X'05',1);
INSERT INTO folder_texts_docsize VALUES (11,X'0F',2);
INSERT INTO folder_texts_docsize VALUES (12,X'0B',2);
INSERT INTO folder_texts_docsize VALUES (13,X'13',2);
INSERT INTO folder_texts_docsize VALUES (14,X'09',2);
INSERT INTO folder_texts_docsize VALUES (15,X'09',2);
INSERT INTO folder_texts_docsize VALUES (16,X'0A',2);
INSERT INTO folder_texts_docsize VALUES (17,X'0A',2);
INSERT INTO folder_texts_docsize VALUES (18,X'0A',2);
INSERT INTO folder_texts_docsize VALUES (19,X'09',2);
INSERT INTO folder_texts_docsize VALUES (20,X'00',3);
INSERT INTO folder_texts_docsize VALUES (21,X'01',3);
INSERT INTO folder_texts_docsize VALUES (22,X'03',6);
INSERT INTO folder_texts_docsize VALUES (23,X'03',7);
INSERT INTO folder_texts_docsize VALUES (24,X'05',8);
INSERT INTO folder_texts_docsize VALUES (25,X'06',8);
INSERT INTO folder_texts_docsize VALUES (26,X'0B',9);
INSERT INTO folder_texts_docsize VALUES (27,X'05',8);
INSERT INTO folder_texts_docsize VALUES (28,X'05',10);
INSERT INTO folder_texts_docsize VALUES (29,X'06',10);
INSERT INTO folder_texts_docsize VALUES (30,X'0B',11);
INSERT INTO folder_texts_docsize VALUES (31,X'05',10);
DELETE FROM folder_texts_config;
INSERT INTO folder_texts_config VALUES ('version',4);
CREATE TABLE tombstones (
    tenant text NOT NULL,
    id     text NOT NULL,
    parent text,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;
INSERT INTO tombstones VALUES ('default','01a2c4f7-9460-756e-8261-90e7c5ffd003',NULL);
INSERT INTO tombstones VALUES ('default','01a2c4f7-9460-75b1-98ab-281f36269559',NULL);
INSERT INTO tombstones VALUES ('default','01a2c4f7-9460-7622-99d4-ae5a0e4838b7','01a2c4f7-9460-75b1-98ab-281f36269559');
CREATE TABLE holds (
    tenant text NOT NULL,
    folder text NOT NULL,
    holder text NOT NULL,
    count  integer NOT NULL,
    PRIMARY KEY (tenant, folder, holder)
) WITHOUT ROWID;
INSERT INTO holds VALUES ('default','01a2c4f7-9460-7574-9067-12a14cfc4e6d','files',7);
CREATE TABLE changes (
    tenant   text NOT NULL,
    revision integer NOT NULL,
    id       text NOT NULL,
    made_at  integer NOT NULL,
    kind     integer NOT NULL,
    made_by  text NOT NULL,
    detail   text NOT NULL,
    PRIMARY KEY (tenant, revision)
) WITHOUT ROWID;
INSERT INTO changes VALUES ('cycle',1,'01a2c4f7-981d-7297-82d3-e5c3d5dbe2d6',1798600890395975,5,'operator','{"admin":true,"credential":"operator","via":"rpc:Import","created":4}');
INSERT INTO changes VALUES ('cycle',2,'01a2c4f7-98ad-7c9b-b24a-7f230bfb522d',1798600890534364,5,'operator','{"admin":true,"credential":"operator","via":"rpc:Import","updated":1}');
INSERT INTO changes VALUES ('cycle',3,'01a2c4f7-9925-75bf-aaa1-4a73a0bd6728',1798600890659644,5,'operator','{"admin":true,"credential":"operator","via":"rpc:Import","moved":1}');
INSERT INTO changes VALUES ('default',1,'01a2c4f7-926f-79db-b41d-3fc677b4a9cb',1798600888943623,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made admin token 01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c for \"admin\""}');
INSERT INTO changes VALUES ('default',2,'01a2c4f7-92f5-7408-b30f-d2474538dfd9',1798600889077213,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made token 01a2c4f7-92f5-7374-833f-d67e6075de5d for \"editor\""}');
INSERT INTO changes VALUES ('default',3,'01a2c4f7-93b6-7c4f-91e7-649d6c107d0c',1798600889270720,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made admin token 01a2c4f7-93b6-7ba5-801d-f868f7753d71 for \"revoked\""}');
INSERT INTO changes VALUES ('default',4,'01a2c4f7-9460-76eb-a64c-153b9f1fdd3d',1798600889439576,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Create","created":10}');
INSERT INTO changes VALUES ('default',5,'01a2c4f7-946e-7782-bb37-9582a090dd6a',1798600889454244,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Create","created":9}');
INSERT INTO changes VALUES ('default',6,'01a2c4f7-947b-7270-a506-0d167fca3c1a',1798600889465011,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Create","created":2}');
INSERT INTO changes VALUES ('default',7,'01a2c4f7-9506-7212-aa7c-d9b9851b38ac',1798600889600644,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateGrant","summary":"made grant 01a2c4f7-9501-73a5-86da-7cee85f13572 of read on 01a2c4f7-9460-755f-ab00-4bfde8f53d55 to \"role:editors\""}');
INSERT INTO changes VALUES ('default',8,'01a2c4f7-9584-7605-a6a0-be92540fccad',1798600889731864,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateHiddenField","summary":"hid description from \"user:editor\""}');
INSERT INTO changes VALUES ('default',9,'01a2c4f7-95ab-780b-a978-389e36905f3a',1798600889771038,7,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:RevokeToken","summary":"revoked admin token 01a2c4f7-93b6-7ba5-801d-f868f7753d71 for \"revoked\""}');
INSERT INTO changes VALUES ('default',10,'01a2c4f7-95c7-7e62-ba06-0f68c4d62802',1798600889799694,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Update","updated":1}');
INSERT INTO changes VALUES ('default',11,'01a2c4f7-95d8-78f4-be2b-5b09099f7bbc',1798600889815544,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Update","moved":1}');
INSERT INTO changes VALUES ('default',12,'01a2c4f7-95e4-7e87-83ca-dd541bf0f503',1798600889828708,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Update","updated":1}');
INSERT INTO changes VALUES ('default',13,'01a2c4f7-95f2-7663-84c8-0801d506a814',1798600889841673,3,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Delete","deleted":1}');
INSERT INTO changes VALUES ('default',14,'01a2c4f7-960e-70a3-b111-c444728315bd',1798600889869185,6,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Undo","undoes":"01a2c4f7-95f2-7663-84c8-0801d506a814","created":1}');
INSERT INTO changes VALUES ('default',15,'01a2c4f7-9619-7816-a958-33937ad6fb93',1798600889880849,3,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Delete","deleted":2}');
INSERT INTO changes VALUES ('default',16,'01a2c4f7-9628-718f-af16-7ce5ac4477ec',1798600889895468,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c","via":"rpc:Create","created":1}');
INSERT INTO changes VALUES ('wrong-ancestry',1,'01a2c4f7-96e0-73d8-ad82-1ef7a01e89b8',1798600890079308,5,'operator','{"admin":true,"credential":"operator","via":"rpc:Import","created":4}');
INSERT INTO changes VALUES ('wrong-ancestry',2,'01a2c4f7-9766-7607-baa8-295415f48c61',1798600890212425,5,'operator','{"admin":true,"credential":"operator","via":"rpc:Import","updated":1}');
CREATE TABLE images (
    tenant       text NOT NULL,
    revision     integer NOT NULL,
    position     integer NOT NULL,
    folder       text NOT NULL,
    before_image text NOT NULL,
    after_image  text NOT NULL,
    PRIMARY KEY (tenant, revision, position)
) WITHOUT ROWID;
INSERT INTO images VALUES ('cycle',1,0,'00000000-0000-4000-8000-000000000001','null','{"id":"00000000-0000-4000-8000-000000000001","name":"Public","version":1,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890395975,"updated_by":"operator"}');
INSERT INTO images VALUES ('cycle',1,1,'00000000-0000-4000-8000-000000000002','null','{"id":"00000000-0000-4000-8000-000000000002","name":"Private","version":1,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890395975,"updated_by":"operator"}');
INSERT INTO images VALUES ('cycle',1,2,'00000000-0000-4000-8000-000000000003','null','{"id":"00000000-0000-4000-8000-000000000003","parent":"00000000-0000-4000-8000-000000000002","name":"A","version":1,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890395975,"updated_by":"operator"}');
INSERT INTO images VALUES ('cycle',1,3,'00000000-0000-4000-8000-000000000004','null','{"id":"00000000-0000-4000-8000-000000000004","parent":"00000000-0000-4000-8000-000000000003","name":"secret","version":1,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890395975,"updated_by":"operator"}');
INSERT INTO images VALUES ('cycle',2,0,'00000000-0000-4000-8000-000000000003','{"id":"00000000-0000-4000-8000-000000000003","parent":"00000000-0000-4000-8000-000000000002","name":"A","version":1,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890395975,"updated_by":"operator"}','{"id":"00000000-0000-4000-8000-000000000003","parent":"00000000-0000-4000-8000-000000000002","name":"A","description":"a fresh one","version":2,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890534364,"updated_by":"operator"}');
INSERT INTO images VALUES ('cycle',3,0,'00000000-0000-4000-8000-000000000002','{"id":"00000000-0000-4000-8000-000000000002","name":"Private","version":1,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890395975,"updated_by":"operator"}','{"id":"00000000-0000-4000-8000-000000000002","parent":"00000000-0000-4000-8000-000000000004","name":"Private","version":2,"created_at":1798600890395975,"created_by":"operator","updated_at":1798600890659644,"updated_by":"operator"}');
INSERT INTO images VALUES ('default',4,0,'01a2c4f7-9460-755f-ab00-4bfde8f53d55','null','{"id":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"odd","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,1,'01a2c4f7-9460-756e-8261-90e7c5ffd003','null','{"id":"01a2c4f7-9460-756e-8261-90e7c5ffd003","name":"back","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,2,'01a2c4f7-9460-7574-9067-12a14cfc4e6d','null','{"id":"01a2c4f7-9460-7574-9067-12a14cfc4e6d","name":"held","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,3,'01a2c4f7-9460-75a0-9c4d-c5a636d2e6ae','null','{"id":"01a2c4f7-9460-75a0-9c4d-c5a636d2e6ae","name":"Archive","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,4,'01a2c4f7-9460-75b1-98ab-281f36269559','null','{"id":"01a2c4f7-9460-75b1-98ab-281f36269559","name":"gone","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,5,'01a2c4f7-9460-760c-a03e-4c63f5bb1c16','null','{"id":"01a2c4f7-9460-760c-a03e-4c63f5bb1c16","name":"Drafts","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,6,'01a2c4f7-9460-7613-958b-e83da89e5194','null','{"id":"01a2c4f7-9460-7613-958b-e83da89e5194","name":"Pics","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,7,'01a2c4f7-9460-7622-99d4-ae5a0e4838b7','null','{"id":"01a2c4f7-9460-7622-99d4-ae5a0e4838b7","parent":"01a2c4f7-9460-75b1-98ab-281f36269559","name":"child","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,8,'01a2c4f7-9460-7626-b4e5-bcb995d25597','null','{"id":"01a2c4f7-9460-7626-b4e5-bcb995d25597","parent":"01a2c4f7-9460-760c-a03e-4c63f5bb1c16","name":"2024","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',4,9,'01a2c4f7-9460-7635-99c9-334be99b0a45','null','{"id":"01a2c4f7-9460-7635-99c9-334be99b0a45","parent":"01a2c4f7-9460-7613-958b-e83da89e5194","name":"Summer","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,0,'01a2c4f7-946e-75fd-aa33-7f901a1a3ff2','null','{"id":"01a2c4f7-946e-75fd-aa33-7f901a1a3ff2","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":" Straße ","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,1,'01a2c4f7-946e-7639-ba3c-59fc6616c45d','null','{"id":"01a2c4f7-946e-7639-ba3c-59fc6616c45d","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"Maße","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,2,'01a2c4f7-946e-763f-8302-1512bf4d7fbd','null','{"id":"01a2c4f7-946e-763f-8302-1512bf4d7fbd","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"Bob’s – files","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,3,'01a2c4f7-946e-764d-8982-c08572a699a1','null','{"id":"01a2c4f7-946e-764d-8982-c08572a699a1","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"été","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,4,'01a2c4f7-946e-76d9-bd00-dfd476d07482','null','{"id":"01a2c4f7-946e-76d9-bd00-dfd476d07482","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"a/b","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,5,'01a2c4f7-946e-76dc-8d16-364b15cff185','null','{"id":"01a2c4f7-946e-76dc-8d16-364b15cff185","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"Twin","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,6,'01a2c4f7-946e-76e0-bd2d-77e9ca401175','null','{"id":"01a2c4f7-946e-76e0-bd2d-77e9ca401175","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"Twin","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,7,'01a2c4f7-946e-76e3-9fa4-13c20cd93bff','null','{"id":"01a2c4f7-946e-76e3-9fa4-13c20cd93bff","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"第１０章","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',5,8,'01a2c4f7-946e-76f3-aaa4-dcfd140600ca','null','{"id":"01a2c4f7-946e-76f3-aaa4-dcfd140600ca","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"第２章","description":"Café","tags":["Ü"],"version":1,"created_at":1798600889454244,"created_by":"admin","updated_at":1798600889454244,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',6,0,'01a2c4f7-947b-7151-9b0e-1883d96a5b49','null','{"id":"01a2c4f7-947b-7151-9b0e-1883d96a5b49","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"​","version":1,"created_at":1798600889465011,"created_by":"admin","updated_at":1798600889465011,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',6,1,'01a2c4f7-947b-71a5-8d01-c5937d03dc2a','null','{"id":"01a2c4f7-947b-71a5-8d01-c5937d03dc2a","parent":"01a2c4f7-9460-755f-ab00-4bfde8f53d55","name":"..","version":1,"created_at":1798600889465011,"created_by":"admin","updated_at":1798600889465011,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',10,0,'01a2c4f7-9460-760c-a03e-4c63f5bb1c16','{"id":"01a2c4f7-9460-760c-a03e-4c63f5bb1c16","name":"Drafts","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}','{"id":"01a2c4f7-9460-760c-a03e-4c63f5bb1c16","name":"Plans","version":2,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889799694,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',11,0,'01a2c4f7-9460-7626-b4e5-bcb995d25597','{"id":"01a2c4f7-9460-7626-b4e5-bcb995d25597","parent":"01a2c4f7-9460-760c-a03e-4c63f5bb1c16","name":"2024","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}','{"id":"01a2c4f7-9460-7626-b4e5-bcb995d25597","parent":"01a2c4f7-9460-75a0-9c4d-c5a636d2e6ae","name":"2024","version":2,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889815544,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',12,0,'01a2c4f7-9460-75b1-98ab-281f36269559','{"id":"01a2c4f7-9460-75b1-98ab-281f36269559","name":"gone","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}','{"id":"01a2c4f7-9460-75b1-98ab-281f36269559","name":"gone","description":"second","version":2,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889828708,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',13,0,'01a2c4f7-9460-756e-8261-90e7c5ffd003','{"id":"01a2c4f7-9460-756e-8261-90e7c5ffd003","name":"back","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}','null');
INSERT INTO images VALUES ('default',14,0,'01a2c4f7-9460-756e-8261-90e7c5ffd003','null','{"id":"01a2c4f7-9460-756e-8261-90e7c5ffd003","name":"back","version":2,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889869185,"updated_by":"admin"}');
INSERT INTO images VALUES ('default',15,0,'01a2c4f7-9460-75b1-98ab-281f36269559','{"id":"01a2c4f7-9460-75b1-98ab-281f36269559","name":"gone","description":"second","version":2,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889828708,"updated_by":"admin"}','null');
INSERT INTO images VALUES ('default',15,1,'01a2c4f7-9460-7622-99d4-ae5a0e4838b7','{"id":"01a2c4f7-9460-7622-99d4-ae5a0e4838b7","parent":"01a2c4f7-9460-75b1-98ab-281f36269559","name":"child","version":1,"created_at":1798600889439576,"created_by":"admin","updated_at":1798600889439576,"updated_by":"admin"}','null');
INSERT INTO images VALUES ('default',16,0,'01a2c4f7-9628-7106-8a54-b6fc740a5942','null','{"id":"01a2c4f7-9628-7106-8a54-b6fc740a5942","name":"once","version":1,"created_at":1798600889895468,"created_by":"admin","updated_at":1798600889895468,"updated_by":"admin"}');
INSERT INTO images VALUES ('wrong-ancestry',1,0,'00000000-0000-4000-8000-000000000001','null','{"id":"00000000-0000-4000-8000-000000000001","name":"Public","version":1,"created_at":1798600890079308,"created_by":"operator","updated_at":1798600890079308,"updated_by":"operator"}');
INSERT INTO images VALUES ('wrong-ancestry',1,1,'00000000-0000-4000-8000-000000000002','null','{"id":"00000000-0000-4000-8000-000000000002","name":"Private","version":1,"created_at":1798600890079308,"created_by":"operator","updated_at":1798600890079308,"updated_by":"operator"}');
INSERT INTO images VALUES ('wrong-ancestry',1,2,'00000000-0000-4000-8000-000000000003','null','{"id":"00000000-0000-4000-8000-000000000003","parent":"00000000-0000-4000-8000-000000000002","name":"A","version":1,"created_at":1798600890079308,"created_by":"operator","updated_at":1798600890079308,"updated_by":"operator"}');
INSERT INTO images VALUES ('wrong-ancestry',1,3,'00000000-0000-4000-8000-000000000004','null','{"id":"00000000-0000-4000-8000-000000000004","parent":"00000000-0000-4000-8000-000000000003","name":"secret","version":1,"created_at":1798600890079308,"created_by":"operator","updated_at":1798600890079308,"updated_by":"operator"}');
INSERT INTO images VALUES ('wrong-ancestry',2,0,'00000000-0000-4000-8000-000000000003','{"id":"00000000-0000-4000-8000-000000000003","parent":"00000000-0000-4000-8000-000000000002","name":"A","version":1,"created_at":1798600890079308,"created_by":"operator","updated_at":1798600890079308,"updated_by":"operator"}','{"id":"00000000-0000-4000-8000-000000000003","parent":"00000000-0000-4000-8000-000000000002","name":"A","description":"a fresh one","version":2,"created_at":1798600890079308,"created_by":"operator","updated_at":1798600890212425,"updated_by":"operator"}');
CREATE TABLE requests (
    tenant  text NOT NULL,
    made_by text NOT NULL,
    id      text NOT NULL,
    made_at integer NOT NULL,
    digest  text NOT NULL,
    reply   blob NOT NULL,
    PRIMARY KEY (tenant, made_by, id)
);
INSERT INTO requests VALUES ('default','admin','once',1798600889895468,'bea6c4242b5a43d4875744b140dfbb1bb08abc643a8dd6d22a618ac77baf57af',X'0A580A2430316132633466372D393632382D373130362D386135342D62366663373430613539343212046F6E636530013A0C08B9F1D1D90610E083FFAA03420561646D696E4A0C08B9F1D1D90610E083FFAA03520561646D696E722A0A2430316132633466372D393632382D373138662D616631362D376365356163343437376563120208017810');
CREATE TABLE tokens (
    tenant      text NOT NULL,
    id          text NOT NULL,
    hash        text NOT NULL,
    holder      text NOT NULL,
    roles       text NOT NULL,
    admin       integer NOT NULL,
    delegate    integer NOT NULL,
    all_tenants integer NOT NULL,
    made_at     integer NOT NULL,
    expires_at  integer NOT NULL,
    revoked_at  integer NOT NULL,
    PRIMARY KEY (tenant, id)
);
INSERT INTO tokens VALUES ('default','01a2c4f7-926f-79b3-8b7c-6b7324bd9f6c','b96fcd1386d61e87fc6ca2c8bf665057bbcb517d0857ee3bfbff7527b1729f99','admin','[]',1,0,0,1798600888943623,0,0);
INSERT INTO tokens VALUES ('default','01a2c4f7-92f5-7374-833f-d67e6075de5d','394f229a915d9dc0680fd84fd68f8dd531ba3684e84c7124a019ed2a66fb8d09','editor','["editors"]',0,0,0,1798600889077213,0,0);
INSERT INTO tokens VALUES ('default','01a2c4f7-93b6-7ba5-801d-f868f7753d71','ba430228c5990fe41db1fb1cf6a706ff64fd9e619041d68e9a646ff70d93cea4','revoked','[]',1,0,0,1798600889270720,0,1798600889771038);
CREATE TABLE grants (
    tenant  text NOT NULL,
    id      text NOT NULL,
    subject text NOT NULL,
    folder  text NOT NULL,
    actions integer NOT NULL,
    made_at integer NOT NULL,
    made_by text NOT NULL,
    PRIMARY KEY (tenant, id)
);
INSERT INTO grants VALUES ('default','01a2c4f7-9501-73a5-86da-7cee85f13572','role:editors','01a2c4f7-9460-755f-ab00-4bfde8f53d55',2,1798600889600644,'operator');
CREATE TABLE hidden_fields (
    tenant  text NOT NULL,
    id      text NOT NULL,
    subject text NOT NULL,
    field   integer NOT NULL,
    PRIMARY KEY (tenant, id)
);
INSERT INTO hidden_fields VALUES ('default','01a2c4f7-9583-7d47-8815-d60573f72b44','user:editor',4);
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES ('folders','folders_id','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_parent','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_name','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_trimmed','1000 1000 1 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_ancestry','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('tombstones','tombstones','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('holds','holds','1000000 1000000 1 1');
INSERT INTO sqlite_stat1 VALUES ('changes','changes','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('changes','changes_id','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('changes','changes_made_by','1000000 1000000 10000 1');
INSERT INTO sqlite_stat1 VALUES ('images','images','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('images','images_folder','1000000 1000000 3 1');
DELETE FROM sqlite_stat4;
CREATE UNIQUE INDEX folders_id ON folders (tenant, id);
CREATE INDEX folders_parent ON folders (tenant, parent, id);
CREATE INDEX folders_name ON folders (tenant, parent, name_key);
CREATE INDEX folders_trimmed ON folders (tenant, parent, trimmed_key) WHERE trimmed_key IS NOT NULL;
CREATE INDEX folders_ancestry ON folders (tenant, ancestry);
CREATE TRIGGER folder_texts_insert AFTER INSERT ON folders BEGIN
    INSERT INTO folder_texts (rowid, body) VALUES (new.seq, new.name_key || char(10) || new.description_key || new.tags_key);
END;
CREATE TRIGGER folder_texts_update AFTER UPDATE OF name_key, description_key, tags_key ON folders
WHEN (new.name_key, new.description_key, new.tags_key) <> (old.name_key, old.description_key, old.tags_key) BEGIN
    UPDATE folder_texts SET body = new.name_key || char(10) || new.description_key || new.tags_key WHERE rowid = new.seq;
END;
CREATE TRIGGER folder_texts_delete AFTER DELETE ON folders BEGIN
    DELETE FROM folder_texts WHERE rowid = old.seq;
END;
CREATE INDEX changes_id ON changes (tenant, id);
CREATE INDEX changes_made_by ON changes (tenant, made_by, revision);
CREATE INDEX images_folder ON images (tenant, folder, revision);
CREATE INDEX requests_made_at ON requests (made_at);
CREATE INDEX tokens_hash ON tokens (hash);
CREATE INDEX grants_subject ON grants (tenant, subject);
CREATE INDEX grants_folder ON grants (tenant, folder);
COMMIT;
