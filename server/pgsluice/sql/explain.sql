-- settings: Times are shown in the job's zone.
SELECT pg_catalog.set_config('TimeZone', timezone, true) FROM sluice.jobs WHERE job = %(job)s

-- items: The itemset's items, and the job's baskets.
SELECT i.item, i.label, i.count, i.customers, i.repeat_share, i.repeat_days, i.on_offer, i.support, j.baskets
FROM sluice.items i JOIN sluice.jobs j USING (job)
WHERE job = %(job)s AND i.item = ANY (%(items)s::text[]) ORDER BY array_position(%(items)s::text[], i.item)

-- newest: Five baskets; beside each, how many there are in all, and a period that suits their span.
SELECT count(*) OVER (),
    CASE WHEN max(time) OVER () - min(time) OVER () > '12 years' THEN 'year'
         WHEN max(time) OVER () - min(time) OVER () > '3 years' THEN 'quarter'
         WHEN max(time) OVER () - min(time) OVER () < '5 months' THEN 'week' ELSE 'month' END,
    basket, time, time_number::numeric::text, size
FROM sluice.baskets(%(job)s, %(items)s::text[]) ORDER BY time DESC, time_number DESC, basket LIMIT 5

-- history: The last 40 periods.
SELECT coalesce(to_char(period_start, CASE %(period)s WHEN 'hour' THEN 'YYYY-MM-DD HH24:MI' ELSE 'YYYY-MM-DD' END),
                period_start_number::numeric::text), count, baskets, support
FROM (SELECT * FROM sluice.history(%(job)s, %(items)s::text[], %(period)s)
      ORDER BY period_start DESC, period_start_number DESC LIMIT 40) h
ORDER BY period_start, period_start_number

-- partners: Those of one item.
SELECT partner AS item, nullif(partner_label, partner) AS label, count, confidence, lift FROM sluice.partners
WHERE job = %(job)s AND item = (%(items)s::text[])[1] AND rank <= 5 ORDER BY rank

-- suggestions: For several items.
SELECT item, nullif(label, item) AS label, confidence, lift FROM sluice.recommend(%(job)s, %(items)s::text[])
WHERE reason = 'partner'

-- substitutes: Those of one item.
SELECT substitute AS item, nullif(substitute_label, substitute) AS label, score FROM sluice.substitutes
WHERE job = %(job)s AND item = (%(items)s::text[])[1] ORDER BY rank

-- findings: The best of one type that have all the items.
SELECT headline FROM sluice.findings
WHERE job = %(job)s AND type = %(type)s AND items @> %(items)s::text[] ORDER BY rank LIMIT 3

-- patterns: What the views say of some concepts or graph patterns.
SELECT name, found.* FROM unnest(%(names)s::text[]) WITH ORDINALITY given(name, place) LEFT JOIN LATERAL (
    SELECT pattern, count::bigint, support FROM sluice.patterns WHERE job = %(job)s AND pattern IN (name, '[' || name || ']')
    UNION ALL
    SELECT '[' || item || ']', count, support FROM sluice.items WHERE job = %(job)s AND item = name LIMIT 1
) found ON true ORDER BY place
