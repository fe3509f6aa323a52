-- The news of proposals that no webhook has accepted yet.
CREATE TABLE notifications (
    tenant   text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    made_at  bigint NOT NULL,
    due_at   bigint NOT NULL, -- when a server may next try to deliver it
    attempts bigint NOT NULL,
    proposal text NOT NULL, -- JSON
    PRIMARY KEY (tenant, id)
);
CREATE INDEX notifications_due_at ON notifications (due_at);
