PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE folderd_format (
    id         integer PRIMARY KEY AUTOINCREMENT,
    version_id bigint NOT NULL,
    is_applied integer NOT NULL,
    tstamp     timestamp DEFAULT (datetime('now'))
);
INSERT INTO folderd_format VALUES (1,0,1,'2026-12-30 03:21:34');
INSERT INTO folderd_format VALUES (2,1,1,'2026-12-30 03:21:34');
INSERT INTO folderd_format VALUES (3,2,1,'2026-12-30 03:21:34');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('folderd_format',3);
CREATE TABLE tenants (
    tenant       text PRIMARY KEY,
    revision     integer NOT NULL DEFAULT 0,
    nodes        integer NOT NULL DEFAULT 0,
    access_epoch integer NOT NULL DEFAULT 0
, pruned_through integer NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO tenants VALUES ('default',21,32,7,0);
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
    loose_key     text,
    created_by      text NOT NULL,
    updated_by      text NOT NULL,
    description     text NOT NULL,
    description_key text NOT NULL,
    tags            text NOT NULL,
    tags_key        text NOT NULL, metadata text, natural_key text NOT NULL DEFAULT '', name_plain text, description_plain text,
    FOREIGN KEY (tenant, parent) REFERENCES folders (tenant, id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO folders VALUES (1,'default','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',NULL,1,1798600895228229,1798600895228229,'000001','odd','odd',NULL,'admin','admin','','','','',NULL,'odd',NULL,NULL);
INSERT INTO folders VALUES (3,'default','01a2c4f7-aafc-7a03-9c69-b797fbc40fd1',NULL,1,1798600895228229,1798600895228229,'000003','held','held',NULL,'admin','admin','','','','',NULL,'held',NULL,NULL);
INSERT INTO folders VALUES (4,'default','01a2c4f7-aafc-7a0a-9d28-dcba47701077',NULL,1,1798600895228229,1798600895228229,'000004','Archive','archive',NULL,'admin','admin','','','','',NULL,'archive',NULL,NULL);
INSERT INTO folders VALUES (6,'default','01a2c4f7-aafc-7a13-873f-d594dc7c0a03',NULL,2,1798600895228229,1798600895618424,'000006','Plans','plans',NULL,'admin','admin','','','','',NULL,'plans',NULL,NULL);
INSERT INTO folders VALUES (9,'default','01a2c4f7-aafc-7a34-97c2-a8ab67dd894b','01a2c4f7-aafc-7a0a-9d28-dcba47701077',2,1798600895228229,1798600895627660,'000004000009','2024','2024',NULL,'admin','admin','','','','',NULL,'42024',NULL,NULL);
INSERT INTO folders VALUES (11,'default','01a2c4f7-ab12-79e0-8fbc-3288258f138c','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000B',' Straße ',' strasse ','strasse','admin','admin','Café','café','
Ü
','
ü
',NULL,'strasse',NULL,'cafe');
INSERT INTO folders VALUES (12,'default','01a2c4f7-ab12-7a1f-a722-399701ad27dc','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000C','Maße','masse',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'masse',NULL,'cafe');
INSERT INTO folders VALUES (13,'default','01a2c4f7-ab12-7a29-97c7-c99f093143ec','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000D','Bob’s – files','bob’s – files','bob''s - files','admin','admin','Café','café','
Ü
','
ü
',NULL,'bob''s - files','bob''s - files','cafe');
INSERT INTO folders VALUES (14,'default','01a2c4f7-ab16-7b39-84de-1f655f5ef558','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000E','été','été',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'ete','ete','cafe');
INSERT INTO folders VALUES (15,'default','01a2c4f7-ab16-7d96-b04f-59d4bd27ee55','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000F','a/b','a/b',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'a/b',NULL,'cafe');
INSERT INTO folders VALUES (16,'default','01a2c4f7-ab16-7da0-8776-aa1e9a683978','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000G','Twin','twin',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'twin',NULL,'cafe');
INSERT INTO folders VALUES (17,'default','01a2c4f7-ab16-7da5-8073-b7ea17477620','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000H','Twin','twin',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'twin',NULL,'cafe');
INSERT INTO folders VALUES (18,'default','01a2c4f7-ab16-7dad-be1f-21853b982bb1','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000I','第１０章','第１０章',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'第１０章',NULL,'cafe');
INSERT INTO folders VALUES (19,'default','01a2c4f7-ab16-7dc6-8ecb-274e5d6b2b82','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',1,1798600895250475,1798600895250475,'00000100000J','第２章','第２章',NULL,'admin','admin','Café','café','
Ü
','
ü
',NULL,'第２章',NULL,'cafe');
INSERT INTO folders VALUES (20,'default','01a2c4f7-aafc-79ff-871e-0ac926538f59',NULL,2,1798600895228229,1798600895652738,'00000K','back','back',NULL,'admin','admin','','','','',NULL,'back',NULL,NULL);
INSERT INTO folders VALUES (21,'default','01a2c4f7-acb9-7832-bc9c-337ddf6a2cfc',NULL,1,1798600895673074,1798600895673074,'00000L','once','once',NULL,'admin','admin','','','','',NULL,'once',NULL,NULL);
INSERT INTO folders VALUES (22,'default','01a2c4f7-acc3-770b-9a71-0d3677af18f6',NULL,1,1798600895683301,1798600895683301,'00000M','Photos','photos',NULL,'admin','admin','','','','',NULL,'photos',NULL,NULL);
INSERT INTO folders VALUES (23,'default','01a2c4f7-acc3-771b-b97b-2777ac11afa8','01a2c4f7-acc3-770b-9a71-0d3677af18f6',1,1798600895683301,1798600895683301,'00000M00000N','Summer','summer',NULL,'admin','admin','','','','','{"owner":"ana"}','summer',NULL,NULL);
INSERT INTO folders VALUES (24,'default','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',NULL,1,1798600895708492,1798600895708492,'00000O','todo','todo',NULL,'admin','admin','','','','',NULL,'todo',NULL,NULL);
INSERT INTO folders VALUES (25,'default','01a2c4f7-acdc-7993-807e-a8f3ad3793d2','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',1,1798600895708492,1798600895708492,'00000O00000P','rename','rename',NULL,'admin','admin','','','','',NULL,'rename',NULL,NULL);
INSERT INTO folders VALUES (26,'default','01a2c4f7-acdc-7997-b061-db7060b94d86','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',2,1798600895708492,1798600895714430,'00000O00000Q','oops','oops',NULL,'admin','admin','','','','',NULL,'oops',NULL,NULL);
INSERT INTO folders VALUES (27,'default','01a2c4f7-acdc-799a-93b6-43f700225cbc','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',1,1798600895708492,1798600895708492,'00000O00000R','delete','delete',NULL,'admin','admin','','','','',NULL,'delete',NULL,NULL);
INSERT INTO folders VALUES (28,'default','01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',1,1798600895708492,1798600895708492,'00000O00000S','plan','plan',NULL,'admin','admin','','','','',NULL,'plan',NULL,NULL);
INSERT INTO folders VALUES (29,'default','01a2c4f7-acdc-79aa-8a9c-511330944008','01a2c4f7-acdc-799a-93b6-43f700225cbc',1,1798600895708492,1798600895708492,'00000O00000R00000T','child','child',NULL,'admin','admin','','','','',NULL,'child',NULL,NULL);
INSERT INTO folders VALUES (30,'default','01a2c4f7-acdc-79ad-856e-70c05eb0aef9','01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9',1,1798600895708492,1798600895708492,'00000O00000S00000U','a-1','a-1',NULL,'admin','admin','','','','',NULL,'a-11',NULL,NULL);
INSERT INTO folders VALUES (31,'default','01a2c4f7-acdc-79af-b796-9f2e737ea67a','01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9',1,1798600895708492,1798600895708492,'00000O00000S00000V','a-2','a-2',NULL,'admin','admin','','','','',NULL,'a-12',NULL,NULL);
INSERT INTO folders VALUES (32,'default','01a2c4f7-ad44-7078-9294-09d2ee3d1396','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',1,1798600895811646,1798600895811646,'00000O00000W','approved','approved',NULL,'agent','agent','','','','',NULL,'approved',NULL,NULL);
CREATE VIRTUAL TABLE folder_texts USING fts5 (
    body, content = '', contentless_delete = 1, detail = none, tokenize = 'trigram case_sensitive 1'
);
DELETE FROM folder_texts_data;
INSERT INTO folder_texts_data VALUES (1,X'1B8169');
INSERT INTO folder_texts_data VALUES (10,X'00000000FF000001010A12000A010101010101060A020101020200000903010103030000010401010404010101050101050500000106010106060000010701010707000002080101080801010809010109090000010A01010A0A000001');
INSERT INTO folder_texts_data VALUES (137438953473,X'000000C90430303234090103323032090202340A09010361636B02020266740602027263040103626163020103636869040402026B0A020202730A07010364640A0102027261060103656C64030202720A0A0103667473060103676F6E05010368656C030202696C080301760401036963730702026C6408020276650401036C640A030501036D65720A02026D650A01036E650A0501036F64640102026E65050103706963070103726166060202636804010373756D0A010374730A060103756D6D0A010376650A040406060506050506070505060506050606060504060505070605060605060605060606');
INSERT INTO folder_texts_data VALUES (274877906945,X'000001C104300A0A620D0301630B0103010101010301650E0202626F0D020263610B0101010101010101020265740E0203C3BC0A0B01010101010101010103200A630B02022D200D020266690D020273740B0204E28093200D01032773200D01032D20660D01032F620A0F0103612F620F020266650B01010101010101010302C3A90B0101010101010101020273730B010103620A630F020227730D02026F620D0204E28099730D01036361660B01010101010101010103650A630C020202200A0B0202730A0D020274650E010366696C0D0203C3A90A0B01010101010101010103696C650D02026E0A100101036C65730D01036D61730C01036E0A63100101036F62270D0303E280990D01037261730B0103730A630D0202202D0D0303E280930D0202650A0C0301200B020273650B01020274720B010374650A0E020272610B0202776910010203C3A90A0E010377696E10010104C3A90A630E0402C3BC0B0101010101010101030374C3A90E0203BC0A0A0B01010101010101010105E2809320660D03039973200D0105E7ABA00A6312010208ACACEFBC91EFBC9012060492E7ABA0130107EFBC90E7ABA00A12030791EFBC90E7ABA012030592E7ABA00A1304060A04050D050E0605050507060606060D0D06060505070E07050505060E0606060607060606060506050406050605060607070D060E0806090B070A0A');
INSERT INTO folder_texts_data VALUES (412316860417,X'0000001C0430616E730601036C616E0601036E730A060103706C610604060606');
INSERT INTO folder_texts_data VALUES (549755813889,X'0000003704300A7365050103636F6E050103650A73050202636F050103676F6E0501036E650A0501036F6E640503016505010373656305040606060506060604');
INSERT INTO folder_texts_data VALUES (687194767361,X'00000016043061636B140103626163140103636B0A14040606');
INSERT INTO folder_texts_data VALUES (824633720833,X'00000016043063650A1501036E63651501036F6E6315040606');
INSERT INTO folder_texts_data VALUES (962072674305,X'0000003E043065720A170103686F741601036D65721702026D651701036F730A160202746F16010370686F16010373756D170103746F73160103756D6D1704060606050605060606');
INSERT INTO folder_texts_data VALUES (1099511627777,X'0000009504302D310A1E0202320A1F0103612D311E0301321F02026D651902026E0A1C01036368691D010364656C1B02026F0A18020103656C651B02026E6119020274651B010368696C1D0103696C641D01036C616E1C0202640A1D020265741B01036D650A1901036E616D190202646F1A01036F646F180103706C611C010372656E19010374650A1B02026F64180103756E641A0406050604050506060606050506060605050606050606060605');
INSERT INTO folder_texts_data VALUES (1236950581249,X'0000001504306F6F701A020270731A010370730A1A040605');
INSERT INTO folder_texts_data VALUES (1374389534721,X'0000002D043061707020010365640A2001036F7665200103707072200202726F200103726F762001037665642004060606060506');
INSERT INTO folder_texts_data VALUES (9007336693694464,X'0400000000000006000000000000000000000002000000000000000000000005000000060000000700000008000000000000000A000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
INSERT INTO folder_texts_data VALUES (9007749010554880,X'04000000000000010000000000000000000000000000000000000000000000050000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
INSERT INTO folder_texts_data VALUES (9008298766368768,X'040000000000000100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001A0000000000000000000000000000000000000000');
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
DELETE FROM folder_texts_docsize;
INSERT INTO folder_texts_docsize VALUES (1,X'02',1);
INSERT INTO folder_texts_docsize VALUES (3,X'03',1);
INSERT INTO folder_texts_docsize VALUES (4,X'06',1);
INSERT INTO folder_texts_docsize VALUES (6,X'04',3);
INSERT INTO folder_texts_docsize VALUES (9,X'03',1);
INSERT INTO folder_texts_docsize VALUES (11,X'14',2);
INSERT INTO folder_texts_docsize VALUES (12,X'10',2);
INSERT INTO folder_texts_docsize VALUES (13,X'26',2);
INSERT INTO folder_texts_docsize VALUES (14,X'12',2);
INSERT INTO folder_texts_docsize VALUES (15,X'0E',2);
INSERT INTO folder_texts_docsize VALUES (16,X'0F',2);
INSERT INTO folder_texts_docsize VALUES (17,X'0F',2);
INSERT INTO folder_texts_docsize VALUES (18,X'0F',2);
INSERT INTO folder_texts_docsize VALUES (19,X'0E',2);
INSERT INTO folder_texts_docsize VALUES (20,X'03',5);
INSERT INTO folder_texts_docsize VALUES (21,X'03',6);
INSERT INTO folder_texts_docsize VALUES (22,X'05',7);
INSERT INTO folder_texts_docsize VALUES (23,X'05',7);
INSERT INTO folder_texts_docsize VALUES (24,X'03',8);
INSERT INTO folder_texts_docsize VALUES (25,X'05',8);
INSERT INTO folder_texts_docsize VALUES (26,X'03',9);
INSERT INTO folder_texts_docsize VALUES (27,X'05',8);
INSERT INTO folder_texts_docsize VALUES (28,X'03',8);
INSERT INTO folder_texts_docsize VALUES (29,X'04',8);
INSERT INTO folder_texts_docsize VALUES (30,X'02',8);
INSERT INTO folder_texts_docsize VALUES (31,X'02',8);
INSERT INTO folder_texts_docsize VALUES (32,X'07',10);
DELETE FROM folder_texts_config;
INSERT INTO folder_texts_config VALUES ('version',4);
CREATE TABLE tombstones (
    tenant text NOT NULL,
    id     text NOT NULL,
    last_parent text, version integer NOT NULL DEFAULT 1, merged_into text,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;
INSERT INTO tombstones VALUES ('default','01a2c4f7-aafc-7a0e-a424-58779ea36fb5',NULL,2,NULL);
INSERT INTO tombstones VALUES ('default','01a2c4f7-aafc-7a17-ac22-13592e1b65a4',NULL,1,'01a2c4f7-acc3-770b-9a71-0d3677af18f6');
INSERT INTO tombstones VALUES ('default','01a2c4f7-aafc-7a30-8204-d10bb67f80fd','01a2c4f7-aafc-7a0e-a424-58779ea36fb5',1,NULL);
INSERT INTO tombstones VALUES ('default','01a2c4f7-aafc-7a8d-b80c-55c30438749a','01a2c4f7-aafc-7a17-ac22-13592e1b65a4',1,'01a2c4f7-acc3-771b-b97b-2777ac11afa8');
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
INSERT INTO changes VALUES ('default',1,'01a2c4f7-a898-72c3-b0aa-9b3392e1cf07',1798600894616156,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made admin token 01a2c4f7-a898-728e-a750-54140c9e9fe7 for \"admin\""}');
INSERT INTO changes VALUES ('default',2,'01a2c4f7-a944-708c-ae48-a2e9210a23ff',1798600894788011,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made token 01a2c4f7-a944-705f-b841-47c5e7095857 for \"editor\""}');
INSERT INTO changes VALUES ('default',3,'01a2c4f7-a9ef-70ab-ab0c-8fed62488580',1798600894959019,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made admin token 01a2c4f7-a9ef-706f-a67f-49ed12597d40 for \"revoked\""}');
INSERT INTO changes VALUES ('default',4,'01a2c4f7-aa62-73fc-9550-9abc895e69b3',1798600895074238,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateToken","summary":"made admin agent token 01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960 for \"agent\", with an allowance of 0"}');
INSERT INTO changes VALUES ('default',5,'01a2c4f7-aaff-72f6-883c-d89a6e3df33b',1798600895228229,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Create","created":10}');
INSERT INTO changes VALUES ('default',6,'01a2c4f7-ab18-7c45-aec5-77fa6f31ed1e',1798600895250475,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Create","created":9}');
INSERT INTO changes VALUES ('default',7,'01a2c4f7-ab9d-7143-a238-b43393e6f746',1798600895387955,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateGrant","summary":"made grant 01a2c4f7-ab9c-7a8e-ad37-87d492db0644 of read on 01a2c4f7-aafc-79f4-96f7-1ca9956453b9 to \"role:editors\""}');
INSERT INTO changes VALUES ('default',8,'01a2c4f7-ac44-7d34-b03a-d8d447810a67',1798600895556385,7,'operator','{"admin":true,"credential":"operator","via":"rpc:CreateHiddenField","summary":"hid description from \"user:editor\""}');
INSERT INTO changes VALUES ('default',9,'01a2c4f7-ac65-7d16-a6e4-0d845f48d365',1798600895589585,7,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:RevokeToken","summary":"revoked admin token 01a2c4f7-a9ef-706f-a67f-49ed12597d40 for \"revoked\""}');
INSERT INTO changes VALUES ('default',10,'01a2c4f7-ac85-7df9-93ac-f0fb3dccf881',1798600895618424,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Update","updated":1}');
INSERT INTO changes VALUES ('default',11,'01a2c4f7-ac8c-7e79-82b9-75ef89eb7f98',1798600895627660,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Update","moved":1}');
INSERT INTO changes VALUES ('default',12,'01a2c4f7-ac94-773e-82b2-3e10a299f2a1',1798600895636271,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Update","updated":1}');
INSERT INTO changes VALUES ('default',13,'01a2c4f7-ac9e-7ecf-a625-c5614d57932c',1798600895644722,3,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Delete","deleted":1}');
INSERT INTO changes VALUES ('default',14,'01a2c4f7-aca5-7e4f-829f-f5525ced1711',1798600895652738,6,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Undo","undoes":"01a2c4f7-ac9e-7ecf-a625-c5614d57932c","created":1}');
INSERT INTO changes VALUES ('default',15,'01a2c4f7-acb1-7833-9c73-d1729cbeb017',1798600895665092,3,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Delete","deleted":2}');
INSERT INTO changes VALUES ('default',16,'01a2c4f7-acb9-7d96-aada-2faa54614054',1798600895673074,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Create","created":1}');
INSERT INTO changes VALUES ('default',17,'01a2c4f7-acc4-71ac-b1ac-ee05615a051f',1798600895683301,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Create","created":2}');
INSERT INTO changes VALUES ('default',18,'01a2c4f7-acd3-73e6-a1ac-4b2e4c3b6640',1798600895698407,4,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Apply","deleted":2,"merged":2}');
INSERT INTO changes VALUES ('default',19,'01a2c4f7-acdd-75b7-baad-d19932675916',1798600895708492,1,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Create","created":8}');
INSERT INTO changes VALUES ('default',20,'01a2c4f7-ace2-7f10-bf31-6f3dfc03fdff',1798600895714430,2,'admin','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-a898-728e-a750-54140c9e9fe7","via":"rpc:Update","updated":1}');
INSERT INTO changes VALUES ('default',21,'01a2c4f7-ad44-77ff-bff8-dbbf76999238',1798600895811646,1,'agent','{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Create","created":1,"proposal":"01a2c4f7-aceb-7029-9142-1ca78a6b53d1","approved_by":"admin"}');
CREATE TABLE images (
    tenant       text NOT NULL,
    revision     integer NOT NULL,
    position     integer NOT NULL,
    folder       text NOT NULL,
    before_image text NOT NULL,
    after_image  text NOT NULL, before_forward text, after_forward text,
    PRIMARY KEY (tenant, revision, position)
) WITHOUT ROWID;
INSERT INTO images VALUES ('default',5,0,'01a2c4f7-aafc-79f4-96f7-1ca9956453b9','null','{"id":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"odd","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,1,'01a2c4f7-aafc-79ff-871e-0ac926538f59','null','{"id":"01a2c4f7-aafc-79ff-871e-0ac926538f59","name":"back","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,2,'01a2c4f7-aafc-7a03-9c69-b797fbc40fd1','null','{"id":"01a2c4f7-aafc-7a03-9c69-b797fbc40fd1","name":"held","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,3,'01a2c4f7-aafc-7a0a-9d28-dcba47701077','null','{"id":"01a2c4f7-aafc-7a0a-9d28-dcba47701077","name":"Archive","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,4,'01a2c4f7-aafc-7a0e-a424-58779ea36fb5','null','{"id":"01a2c4f7-aafc-7a0e-a424-58779ea36fb5","name":"gone","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,5,'01a2c4f7-aafc-7a13-873f-d594dc7c0a03','null','{"id":"01a2c4f7-aafc-7a13-873f-d594dc7c0a03","name":"Drafts","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,6,'01a2c4f7-aafc-7a17-ac22-13592e1b65a4','null','{"id":"01a2c4f7-aafc-7a17-ac22-13592e1b65a4","name":"Pics","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,7,'01a2c4f7-aafc-7a30-8204-d10bb67f80fd','null','{"id":"01a2c4f7-aafc-7a30-8204-d10bb67f80fd","parent":"01a2c4f7-aafc-7a0e-a424-58779ea36fb5","name":"child","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,8,'01a2c4f7-aafc-7a34-97c2-a8ab67dd894b','null','{"id":"01a2c4f7-aafc-7a34-97c2-a8ab67dd894b","parent":"01a2c4f7-aafc-7a13-873f-d594dc7c0a03","name":"2024","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',5,9,'01a2c4f7-aafc-7a8d-b80c-55c30438749a','null','{"id":"01a2c4f7-aafc-7a8d-b80c-55c30438749a","parent":"01a2c4f7-aafc-7a17-ac22-13592e1b65a4","name":"Summer","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,0,'01a2c4f7-ab12-79e0-8fbc-3288258f138c','null','{"id":"01a2c4f7-ab12-79e0-8fbc-3288258f138c","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":" Straße ","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,1,'01a2c4f7-ab12-7a1f-a722-399701ad27dc','null','{"id":"01a2c4f7-ab12-7a1f-a722-399701ad27dc","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"Maße","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,2,'01a2c4f7-ab12-7a29-97c7-c99f093143ec','null','{"id":"01a2c4f7-ab12-7a29-97c7-c99f093143ec","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"Bob’s – files","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,3,'01a2c4f7-ab16-7b39-84de-1f655f5ef558','null','{"id":"01a2c4f7-ab16-7b39-84de-1f655f5ef558","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"été","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,4,'01a2c4f7-ab16-7d96-b04f-59d4bd27ee55','null','{"id":"01a2c4f7-ab16-7d96-b04f-59d4bd27ee55","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"a/b","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,5,'01a2c4f7-ab16-7da0-8776-aa1e9a683978','null','{"id":"01a2c4f7-ab16-7da0-8776-aa1e9a683978","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"Twin","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,6,'01a2c4f7-ab16-7da5-8073-b7ea17477620','null','{"id":"01a2c4f7-ab16-7da5-8073-b7ea17477620","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"Twin","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,7,'01a2c4f7-ab16-7dad-be1f-21853b982bb1','null','{"id":"01a2c4f7-ab16-7dad-be1f-21853b982bb1","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"第１０章","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',6,8,'01a2c4f7-ab16-7dc6-8ecb-274e5d6b2b82','null','{"id":"01a2c4f7-ab16-7dc6-8ecb-274e5d6b2b82","parent":"01a2c4f7-aafc-79f4-96f7-1ca9956453b9","name":"第２章","description":"Café","tags":["Ü"],"version":1,"created_at":1798600895250475,"created_by":"admin","updated_at":1798600895250475,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',10,0,'01a2c4f7-aafc-7a13-873f-d594dc7c0a03','{"id":"01a2c4f7-aafc-7a13-873f-d594dc7c0a03","name":"Drafts","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','{"id":"01a2c4f7-aafc-7a13-873f-d594dc7c0a03","name":"Plans","version":2,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895618424,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',11,0,'01a2c4f7-aafc-7a34-97c2-a8ab67dd894b','{"id":"01a2c4f7-aafc-7a34-97c2-a8ab67dd894b","parent":"01a2c4f7-aafc-7a13-873f-d594dc7c0a03","name":"2024","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','{"id":"01a2c4f7-aafc-7a34-97c2-a8ab67dd894b","parent":"01a2c4f7-aafc-7a0a-9d28-dcba47701077","name":"2024","version":2,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895627660,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',12,0,'01a2c4f7-aafc-7a0e-a424-58779ea36fb5','{"id":"01a2c4f7-aafc-7a0e-a424-58779ea36fb5","name":"gone","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','{"id":"01a2c4f7-aafc-7a0e-a424-58779ea36fb5","name":"gone","description":"second","version":2,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895636271,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',13,0,'01a2c4f7-aafc-79ff-871e-0ac926538f59','{"id":"01a2c4f7-aafc-79ff-871e-0ac926538f59","name":"back","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','null',NULL,NULL);
INSERT INTO images VALUES ('default',14,0,'01a2c4f7-aafc-79ff-871e-0ac926538f59','null','{"id":"01a2c4f7-aafc-79ff-871e-0ac926538f59","name":"back","version":2,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895652738,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',15,0,'01a2c4f7-aafc-7a0e-a424-58779ea36fb5','{"id":"01a2c4f7-aafc-7a0e-a424-58779ea36fb5","name":"gone","description":"second","version":2,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895636271,"updated_by":"admin"}','null',NULL,NULL);
INSERT INTO images VALUES ('default',15,1,'01a2c4f7-aafc-7a30-8204-d10bb67f80fd','{"id":"01a2c4f7-aafc-7a30-8204-d10bb67f80fd","parent":"01a2c4f7-aafc-7a0e-a424-58779ea36fb5","name":"child","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','null',NULL,NULL);
INSERT INTO images VALUES ('default',16,0,'01a2c4f7-acb9-7832-bc9c-337ddf6a2cfc','null','{"id":"01a2c4f7-acb9-7832-bc9c-337ddf6a2cfc","name":"once","version":1,"created_at":1798600895673074,"created_by":"admin","updated_at":1798600895673074,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',17,0,'01a2c4f7-acc3-770b-9a71-0d3677af18f6','null','{"id":"01a2c4f7-acc3-770b-9a71-0d3677af18f6","name":"Photos","version":1,"created_at":1798600895683301,"created_by":"admin","updated_at":1798600895683301,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',17,1,'01a2c4f7-acc3-771b-b97b-2777ac11afa8','null','{"id":"01a2c4f7-acc3-771b-b97b-2777ac11afa8","parent":"01a2c4f7-acc3-770b-9a71-0d3677af18f6","name":"Summer","metadata":{"owner":"ana"},"version":1,"created_at":1798600895683301,"created_by":"admin","updated_at":1798600895683301,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',18,0,'01a2c4f7-aafc-7a17-ac22-13592e1b65a4','{"id":"01a2c4f7-aafc-7a17-ac22-13592e1b65a4","name":"Pics","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','null',NULL,'01a2c4f7-acc3-770b-9a71-0d3677af18f6');
INSERT INTO images VALUES ('default',18,1,'01a2c4f7-aafc-7a8d-b80c-55c30438749a','{"id":"01a2c4f7-aafc-7a8d-b80c-55c30438749a","parent":"01a2c4f7-aafc-7a17-ac22-13592e1b65a4","name":"Summer","version":1,"created_at":1798600895228229,"created_by":"admin","updated_at":1798600895228229,"updated_by":"admin"}','null',NULL,'01a2c4f7-acc3-771b-b97b-2777ac11afa8');
INSERT INTO images VALUES ('default',19,0,'01a2c4f7-acdc-7985-aee7-6bdba7378ce8','null','{"id":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"todo","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,1,'01a2c4f7-acdc-7993-807e-a8f3ad3793d2','null','{"id":"01a2c4f7-acdc-7993-807e-a8f3ad3793d2","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"rename","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,2,'01a2c4f7-acdc-7997-b061-db7060b94d86','null','{"id":"01a2c4f7-acdc-7997-b061-db7060b94d86","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"undo","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,3,'01a2c4f7-acdc-799a-93b6-43f700225cbc','null','{"id":"01a2c4f7-acdc-799a-93b6-43f700225cbc","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"delete","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,4,'01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9','null','{"id":"01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"plan","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,5,'01a2c4f7-acdc-79aa-8a9c-511330944008','null','{"id":"01a2c4f7-acdc-79aa-8a9c-511330944008","parent":"01a2c4f7-acdc-799a-93b6-43f700225cbc","name":"child","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,6,'01a2c4f7-acdc-79ad-856e-70c05eb0aef9','null','{"id":"01a2c4f7-acdc-79ad-856e-70c05eb0aef9","parent":"01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9","name":"a-1","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',19,7,'01a2c4f7-acdc-79af-b796-9f2e737ea67a','null','{"id":"01a2c4f7-acdc-79af-b796-9f2e737ea67a","parent":"01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9","name":"a-2","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',20,0,'01a2c4f7-acdc-7997-b061-db7060b94d86','{"id":"01a2c4f7-acdc-7997-b061-db7060b94d86","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"undo","version":1,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895708492,"updated_by":"admin"}','{"id":"01a2c4f7-acdc-7997-b061-db7060b94d86","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"oops","version":2,"created_at":1798600895708492,"created_by":"admin","updated_at":1798600895714430,"updated_by":"admin"}',NULL,NULL);
INSERT INTO images VALUES ('default',21,0,'01a2c4f7-ad44-7078-9294-09d2ee3d1396','null','{"id":"01a2c4f7-ad44-7078-9294-09d2ee3d1396","parent":"01a2c4f7-acdc-7985-aee7-6bdba7378ce8","name":"approved","version":1,"created_at":1798600895811646,"created_by":"agent","updated_at":1798600895811646,"updated_by":"agent"}',NULL,NULL);
CREATE TABLE requests (
    tenant  text NOT NULL,
    made_by text NOT NULL,
    id      text NOT NULL,
    made_at integer NOT NULL,
    digest  text NOT NULL,
    reply   blob NOT NULL, proposal text NOT NULL DEFAULT '',
    PRIMARY KEY (tenant, made_by, id)
);
INSERT INTO requests VALUES ('default','admin','once',1798600895673074,'bea6c4242b5a43d4875744b140dfbb1bb08abc643a8dd6d22a618ac77baf57af',X'0A580A2430316132633466372D616362392D373833322D626339632D33333764646636613263666312046F6E636530013A0C08BFF1D1D90610D096F9C002420561646D696E4A0C08BFF1D1D90610D096F9C002520561646D696E722A0A2430316132633466372D616362392D376439362D616164612D326661613534363134303534120208017810','');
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
    revoked_at  integer NOT NULL, agent integer NOT NULL DEFAULT 0, allowance integer NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, id)
);
INSERT INTO tokens VALUES ('default','01a2c4f7-a898-728e-a750-54140c9e9fe7','f07e5f00e99bab4cfcb699c807342fc2dbfbace8b97e9a9db914f0d4121fcc25','admin','[]',1,0,0,1798600894616156,0,0,0,0);
INSERT INTO tokens VALUES ('default','01a2c4f7-a944-705f-b841-47c5e7095857','1a1463bf1acde73ec6a7fe8fcc4c135ef6af1e935cc43c202d37fbbd1ccb51c3','editor','["editors"]',0,0,0,1798600894788011,0,0,0,0);
INSERT INTO tokens VALUES ('default','01a2c4f7-a9ef-706f-a67f-49ed12597d40','25e129f41506c7f4fc4aa9ecdf4170ed86804206eaddb68778de4a243b9a2585','revoked','[]',1,0,0,1798600894959019,0,1798600895589585,0,0);
INSERT INTO tokens VALUES ('default','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','4cf02b0eff33bf2cb072fca6f85527ade75e224c91768247305274ea3a319cdd','agent','[]',1,0,0,1798600895074238,0,0,1,0);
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
INSERT INTO grants VALUES ('default','01a2c4f7-ab9c-7a8e-ad37-87d492db0644','role:editors','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',2,1798600895387955,'operator');
CREATE TABLE hidden_fields (
    tenant  text NOT NULL,
    id      text NOT NULL,
    subject text NOT NULL,
    field   integer NOT NULL,
    PRIMARY KEY (tenant, id)
);
INSERT INTO hidden_fields VALUES ('default','01a2c4f7-ac44-7612-8683-3301cd852239','user:editor',4);
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES ('folders','folders_id','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_parent','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_name','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_ancestry','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('tombstones','tombstones','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('changes','changes','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('changes','changes_id','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('changes','changes_made_by','1000000 1000000 10000 1');
INSERT INTO sqlite_stat1 VALUES ('images','images','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('images','images_folder','1000000 1000000 3 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_loose','1000 1000 1 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_natural','1000000 1000000 10 1');
INSERT INTO sqlite_stat1 VALUES ('folders','folders_scope','1000000 1000000 1 1');
INSERT INTO sqlite_stat1 VALUES ('child_counts','child_counts','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('folder_metadata','folder_metadata_value','1000000 1000000 100000 1 1');
INSERT INTO sqlite_stat1 VALUES ('tombstones','tombstones_merged_into','1000000 1000000 1');
INSERT INTO sqlite_stat1 VALUES ('holds','holds','1000000 1000000 1 1');
INSERT INTO sqlite_stat1 VALUES ('holds','holds_home','1000000 1000000 1');
DELETE FROM sqlite_stat4;
CREATE TABLE child_counts (
    tenant text NOT NULL,
    folder text NOT NULL,
    count  integer NOT NULL,
    PRIMARY KEY (tenant, folder)
) WITHOUT ROWID;
INSERT INTO child_counts VALUES ('default','01a2c4f7-aafc-79f4-96f7-1ca9956453b9',9);
INSERT INTO child_counts VALUES ('default','01a2c4f7-aafc-7a0a-9d28-dcba47701077',1);
INSERT INTO child_counts VALUES ('default','01a2c4f7-aafc-7a13-873f-d594dc7c0a03',0);
INSERT INTO child_counts VALUES ('default','01a2c4f7-acc3-770b-9a71-0d3677af18f6',1);
INSERT INTO child_counts VALUES ('default','01a2c4f7-acdc-7985-aee7-6bdba7378ce8',5);
INSERT INTO child_counts VALUES ('default','01a2c4f7-acdc-799a-93b6-43f700225cbc',1);
INSERT INTO child_counts VALUES ('default','01a2c4f7-acdc-799d-b6c3-2ab57d8ff9a9',2);
CREATE TABLE folder_metadata (
    tenant text NOT NULL,
    name   text NOT NULL,
    prefix text NOT NULL,
    folder text NOT NULL
);
INSERT INTO folder_metadata VALUES ('default','owner','ana','01a2c4f7-acc3-771b-b97b-2777ac11afa8');
CREATE TABLE holds (
    tenant         text NOT NULL,
    folder         text NOT NULL,
    holder         text NOT NULL,
    count          integer NOT NULL,
    follows_merges integer NOT NULL,
    home           text NOT NULL,
    PRIMARY KEY (tenant, folder, holder)
) WITHOUT ROWID;
INSERT INTO holds VALUES ('default','01a2c4f7-aafc-7a03-9c69-b797fbc40fd1','files',7,0,'01a2c4f7-aafc-7a03-9c69-b797fbc40fd1');
CREATE TABLE allowance_use (
    tenant  text NOT NULL,
    made_by text NOT NULL,
    charges blob NOT NULL,
    PRIMARY KEY (tenant, made_by)
) WITHOUT ROWID;
CREATE TABLE proposals (
    tenant      text NOT NULL,
    id          text NOT NULL,
    state       integer NOT NULL,
    made_at     integer NOT NULL,
    expires_at  integer NOT NULL,
    made_by     text NOT NULL,
    credential  text NOT NULL,
    fingerprint text NOT NULL,
    detail      text NOT NULL,
    PRIMARY KEY (tenant, id)
);
INSERT INTO proposals VALUES ('default','01a2c4f7-aceb-7029-9142-1ca78a6b53d1',2,1798600895721944,1799205695721944,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','23ee91df5a302eeb6ff208f5d6b3f87d9be29d765846bf328fd7d4dda8067f0b','{"kind":1,"change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Create","created":1},"agent":true,"confirm":"185d6e3a3b7c25f6749e1f44af79664d","decided_by":"admin","decided_at":1798600895811646,"change_id":"01a2c4f7-ad44-77ff-bff8-dbbf76999238"}');
INSERT INTO proposals VALUES ('default','01a2c4f7-acf2-778b-97bf-02456d20258a',3,1798600895729644,1799205695729644,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','139c6b8acf77593185c6ef41b7f5e379991c58485f03502ba8e48649ed0b883f','{"kind":1,"change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Create","created":1},"agent":true,"confirm":"eea53ccd7beb2a4042b80607de3b7f86","decided_by":"admin","decided_at":1798600895828496,"comment":"Not this one"}');
INSERT INTO proposals VALUES ('default','01a2c4f7-ad00-7460-85fd-415436743a4b',1,1798600895742888,1799205695742888,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','114d219405b258db2a589771926d7877eacc424063da848731bac955dd894de8','{"kind":1,"change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Create","created":2},"agent":true,"confirm":"3470db0a5c88cd1c696cbb28582463b0"}');
INSERT INTO proposals VALUES ('default','01a2c4f7-ad0a-760c-a0ae-405be9af3df0',1,1798600895753376,1799205695753376,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','4f871a42fa6e95c25ef9655bb4737c0eda887b1987ac387981ab4e954d7a3237','{"kind":2,"change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Update","updated":1},"agent":true,"confirm":"4386b3fa831178e3fb9ce3981141ee49"}');
INSERT INTO proposals VALUES ('default','01a2c4f7-ad17-73f6-b65d-8440ba5918f6',1,1798600895766757,1799205695766757,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','1eb0bd3c9afcbef6480f9693ef9d6d84a7daab74e9d64195316b4256210ec2ae','{"kind":3,"change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Delete","deleted":2},"agent":true,"confirm":"5a07d91a9a5a2479615764ca26db3ed8"}');
INSERT INTO proposals VALUES ('default','01a2c4f7-ad25-748b-82c1-f9df252b0829',1,1798600895776291,1799205695776291,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','033aabaa4afb79ed15b88fe3338f3d3903fbccc7a795f197cd54822a0ae928a0','{"kind":4,"reason":"Group by letter","change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Apply","created":1,"moved":2},"agent":true,"confirm":"c8bb26757f8fe900cadbf7fbd88a265b"}');
INSERT INTO proposals VALUES ('default','01a2c4f7-ad2d-7253-9888-e6ce1bcb5729',1,1798600895787375,1799205695787375,'agent','01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960','ae1015590d9a24c1e5da3a38c7922ad9c18573e76a77d8128a58af91429d6307','{"kind":6,"change":{"admin":true,"ip":"127.0.0.1","user_agent":"Python-urllib/3.11","credential":"01a2c4f7-aa62-73c3-a3d9-0ac0a62fb960","via":"rpc:Undo","updated":1},"agent":true,"confirm":"359177f0731596bb41d1deaf0234f6c7"}');
CREATE TABLE proposal_parts (
    tenant   text NOT NULL,
    proposal text NOT NULL,
    part     text NOT NULL,
    content  blob NOT NULL,
    PRIMARY KEY (tenant, proposal, part)
);
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-aceb-7029-9142-1ca78a6b53d1','request',X'0A10220E2F746F646F2F617070726F766564');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-aceb-7029-9142-1ca78a6b53d1','effects',X'1F8B08000000000004FF8CCFC16AF42014C5F177396B85981835BECAC72CAEDEEB47684982E3148AF8EEA5B368E9A250CEFECFEF74BCEEF786D821A5486E77C47F1D3B23623234675BBCA62CA4FD62920EF3B2694936D1BAF939240B8597FD6044A7F05F0EA9D484115B7DC8B82924296715C43E14A834A9881D93F9EA72D67E0BAB2611AF5DE2447EF1214BF8041D8868279F18EA6F96D871FD74FFDE57CF3C5D573DDF843186423E1FC7F3FFA4BE676E0A3BCBD1F6F68E08135676B2D0927C9ED7E2BCDDC4146BA9F8CD39CB18E3230000FFFFE7C3478852010000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-acf2-778b-97bf-02456d20258a','request',X'0A10220E2F746F646F2F72656A6563746564');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-acf2-778b-97bf-02456d20258a','effects',X'1F8B08000000000004FF8CCFC14EC42018C4F177993324B4A585E555CC1E806F3055D31A963D18C2BB1BF7A0F16062E6FECF6F3ADEF65B43E86029CCED86F0D4B10B02CC14E76C8BD33197493BD9ACBE2C517449DEAE76293E7B0B85D7FD10844DE199076B6C148456EF1C5785C4725622F4A1104B6345E830D37757B27617BFEA483ABD2549D12DCE67FA2FD0818076CA89A1FE67091DEFBFDD7FF7D5235FF9C2DC281843219FF7E3F1DFA89F4D57855D78B4BD7D20808CEB92B3B8C434476BEC9CBCD98C132EC915BF618CCF000000FFFF35DD4AAD52010000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad00-7460-85fd-415436743a4b','request',X'0A1522132F746F646F2F637265617465642F6368696C64');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad00-7460-85fd-415436743a4b','effects',X'1F8B08000000000004FF7C91D16AC4201045FFE53E2B9868D4F82B651F741CDBD0252959F7A188FF5E7629744B37655E67CEBD8769382F978AD0C0A530D50BC24BC39211A0863892294E462A453A5D0639DB59CB319964EC54B4520481F765CD0856E09557DE63E58C50F72B77D1F08C63A293D17A2FD90CDAA6C199A81DFEE19C0412976D6784D60562A9BCDF0A3FF4CB24DDEC2719999DB429A7E8B4F3C4FEB6B722A06E7943178F37C74EA1E1E3B7FF315FDCF1B473AC9C9F243CB7FD9B70DCE63BE16D3967F42E40DB75BDBF49899F194F024BE6B52EF51301DA3895938A13794F79203B5B4A69F4931F8DD549A1F7AF000000FFFF23A0723DF9010000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad0a-760c-a0ae-405be9af3df0','request',X'12090A0772656E616D65641A0E0A0C2F746F646F2F72656E616D65');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad0a-760c-a0ae-405be9af3df0','effects',X'1F8B08000000000004FFCCD14D6AC4300C05E0BBBCB50DF1C81DFF5CA5CCC2B164309D3A25711725F8EE25E9AECD018A16DA489F1E68C7B36E1D71879422B96F88AF3B2A236232E9966D713A65CEDA8540DA4F4E74F28512930BC43728BCD5C68856A15479F28668C7436196B2AC72B8BF19FFA29388D3F799E7E4C8F92CFE986B88E80B2F18EACF4EB83A1D777C5CC4BCF4D5C9AFD2D2BB600C8554BAAC07F1EFE2F1992F2F9FED7CC6A47ECA1CFDA150595AAFFD0B1196FC7DA6923C19E3BC509943160ADE186B446CC018DF010000FFFF9FCA5EB7DF010000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad17-73f6-b65d-8440ba5918f6','request',X'0A0C2F746F646F2F64656C6574651001');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad17-73f6-b65d-8440ba5918f6','effects',X'1F8B08000000000004FF7491CD6A2C211484DFA5D60A76B7B63FAF7299C5518F5CC9D01D66CC2288EF1E6642082406B7567D5F713AAEF5DE103AB8144EED8EF0AFA36604A885D6A48B95947292D67B927E8BBBD45BB14AADAB493141E0A51E196119A2CF6344D2914FD22CCBB629AFB5520EDFB18B40E472DEF8E1F013E98C24662BF79823D9CDBAC4EEF1EF40403BF389217E65FC4C3374BC4E264DFBC5B33EF3951BCF00D3417F00A6329F80F4BF5E33C610A0D2F886D087403ADF8EE70D945885FA7A17819AF968B5BD23C090B2D92FE4C9D0AAADDF1763779D68DD73DC383B8CF1110000FFFF531935FBD6010000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad25-748b-82c1-f9df252b0829','request',X'0A2A22280A122F746F646F2F706C616E2F7B787D2D7B6E7D12122F746F646F2F706C616E2F7B787D2F7B6E7DDA010F47726F7570206279206C6574746572');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad25-748b-82c1-f9df252b0829','effects',X'1F8B08000000000004FFDC93C1EADB300CC6DF45671B1CA7B16CBFCAE841B6A511569292B88711F2EE232963B44B3BE86E7F02B958DF0FE9FBA4052EFD5C212EC0229CEB0CF1DB027D8108A6219B4F829A8A6D349A266B6236BAC9C1791F18F16440C18F7E28109D82EF3CF044950BC43ADD78550B3C7172C91A0315ED3BC71A4D361D27432C017E735A05D2F3A5CC101BBBBE44884E189C0E62195B6472482F10670589659C789BF1CF48F7567CA78919B54B2511B6E833FBAD6E8008752C23ACEA2F4D283AB9DC6A4BA9C3E24502854D737DB0EC0D5FEDF8EB858623FCA13B7139C41FB672C7936E0EE947C67D42B7B0AE0A482A4F9BFECB185BDEADFAB616FF61EB3FD9F631B237F51F44B60796C7DBB0DFB851DB67F77F73563057BE6EB7FFF47056D0171E6A5F7F4284EC53B20E3B142F1C8CC95492A0A4E23D59D72558D75F010000FFFF6C147BE150040000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad2d-7253-9888-e6ce1bcb5729','request',X'0A2430316132633466372D616365322D376631302D626633312D366633646663303366646666');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-ad2d-7253-9888-e6ce1bcb5729','effects',X'1F8B08000000000004FFCCD1C16EC3200C06E077F9CF448286E2C0AB4C3D0036125A15AA861EA688779FD2DDB63CC0C4818BFDF9B7BCE35EB78EB0434A91DC37848F1D9511A04DBC645B688A99F344DED394B4331327D24E276F797150F8AC2B23588552E5CE1B821D378524A53DE5707F33CB758A2234B9C429D24C4B96E5A85B11D01B370CF5A7C79F8D0E3B1E27314F7DF5E65B7B6C184321962ECF03F847E15EEBB1FB50C8EDB5BEEFA0D5CF33C77F53A82C6BAFFD0B01F3D51BA2A2693657EF52B2860D4B2CFA32DBE232618CEF000000FFFF0EB09EACDA010000');
INSERT INTO proposal_parts VALUES ('default','01a2c4f7-aceb-7029-9142-1ca78a6b53d1','reply',X'0A82010A2430316132633466372D616434342D373037382D393239342D3039643265653364313339361208617070726F7665641A2430316132633466372D616364632D373938352D616565372D36626462613733373863653830013A0C08BFF1D1D90610B0F882830342056167656E744A0C08BFF1D1D90610B0F882830352056167656E74722A0A2430316132633466372D616434342D373766662D626666382D646262663736393939323338120208017815');
CREATE UNIQUE INDEX folders_id ON folders (tenant, id);
CREATE INDEX folders_parent ON folders (tenant, parent, id);
CREATE INDEX folders_name ON folders (tenant, parent, name_key);
CREATE INDEX folders_ancestry ON folders (tenant, ancestry);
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
CREATE TRIGGER folder_texts_insert AFTER INSERT ON folders BEGIN
    INSERT INTO folder_texts (rowid, body) VALUES (new.seq, new.name_key || char(10) || new.description_key || new.tags_key ||
        coalesce(char(10) || new.name_plain, '') || coalesce(char(10) || new.description_plain, ''));
END;
CREATE TRIGGER folder_texts_update AFTER UPDATE OF name_key, description_key, tags_key, name_plain, description_plain ON folders
WHEN (new.name_key, new.description_key, new.tags_key, new.name_plain, new.description_plain) IS NOT
     (old.name_key, old.description_key, old.tags_key, old.name_plain, old.description_plain) BEGIN
    UPDATE folder_texts SET body = new.name_key || char(10) || new.description_key || new.tags_key ||
        coalesce(char(10) || new.name_plain, '') || coalesce(char(10) || new.description_plain, '')
    WHERE rowid = new.seq;
END;
CREATE UNIQUE INDEX folder_metadata_value ON folder_metadata (tenant, name, prefix, folder);
CREATE INDEX tombstones_merged_into ON tombstones (tenant, merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX proposals_pending ON proposals (tenant, made_by) WHERE state = 1;
CREATE INDEX folders_loose ON folders (tenant, parent, loose_key) WHERE loose_key IS NOT NULL;
CREATE INDEX folders_natural ON folders (tenant, parent, natural_key) WHERE natural_key <> '';
CREATE INDEX folders_scope ON folders (tenant, id, ancestry) WHERE ancestry <> '';
CREATE INDEX holds_home ON holds (tenant, home);
COMMIT;
