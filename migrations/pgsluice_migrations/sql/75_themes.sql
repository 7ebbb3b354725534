-- The texts of each theme. A new theme shows, here as in `sluice.themes`, once the findings have named it.
CREATE OR REPLACE VIEW sluice.theme_members AS
SELECT j.job, m.theme_id, m.graph, m.typicality
FROM sluice_internal.theme_member m JOIN sluice_internal.published j USING (set_id)
WHERE j.job_id = ANY (ARRAY(TABLE sluice_internal.open_source))
    -- IS TRUE makes this one hashed look-up. As a join, the planner might read the themes again for each text.
    AND (m.theme_id IN (SELECT t.theme_id FROM sluice.themes t)) IS TRUE;
