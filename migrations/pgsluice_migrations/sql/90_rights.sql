CREATE OR REPLACE FUNCTION sluice.grant_read(role text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role) THEN
        PERFORM sluice_internal.refuse('there is no role %L', role);
    END IF;
    EXECUTE format(
        'GRANT USAGE ON SCHEMA sluice TO %1$I; GRANT SELECT ON ALL TABLES IN SCHEMA sluice TO %1$I; '
        'GRANT EXECUTE ON FUNCTION sluice.recommend, sluice.baskets, sluice.history, sluice_internal.basket_reading, '
        'sluice_internal.read_baskets, sluice_internal.period_length TO %1$I', role);
END $$;

COMMENT ON FUNCTION sluice.grant_read IS 'Let a role read the views, and call recommend, baskets and history.';

-- PostgreSQL lets PUBLIC run every new function, and default privileges may have granted more.
REVOKE ALL ON SCHEMA sluice, sluice_internal FROM PUBLIC;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA sluice, sluice_internal FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA sluice, sluice_internal FROM PUBLIC;
REVOKE ALL ON ALL SEQUENCES IN SCHEMA sluice_internal FROM PUBLIC;
