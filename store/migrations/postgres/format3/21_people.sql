-- The name that the OIDC issuer last gave for a user.
CREATE TABLE people (
    tenant text COLLATE "C" NOT NULL,
    id     text COLLATE "C" NOT NULL, -- the user, as history has it
    name   text NOT NULL,
    PRIMARY KEY (tenant, id)
);
