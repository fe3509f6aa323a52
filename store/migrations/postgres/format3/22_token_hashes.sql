-- This finds a token before its tenant is known. It has no column named tenant, so it is never sharded,
-- and a token's check needs no shard but its own.
CREATE TABLE token_hashes (
    hash         text COLLATE "C" NOT NULL PRIMARY KEY,
    token_tenant text COLLATE "C" NOT NULL,
    token_id     uuid NOT NULL
);
INSERT INTO token_hashes SELECT hash, tenant, id FROM tokens;
DROP INDEX tokens_hash;
