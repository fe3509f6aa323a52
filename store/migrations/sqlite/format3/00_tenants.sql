-- Every write starts by reading this column. Renaming it makes the writes of an older server fail, if one is
-- still running. That server would not keep the rules, keys and tables of this format.
ALTER TABLE tenants RENAME COLUMN nodes TO last_node;
