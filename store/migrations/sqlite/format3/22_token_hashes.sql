-- This finds a token before its tenant is known. It has no column named tenant, so it is never sharded,
-- and a token's check needs no shard but its own.
CREATE TABLE token_hashes (
    hash         text NOT NULL PRIMARY KEY,
    token_tenant text NOT NULL,
    token_id     text NOT NULL
);
INSERT INTO token_hashes SELECT hash, tenant, id FROM tokens;
DROP INDEX tokens_hash;
