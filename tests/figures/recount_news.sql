-- finding_events: One that has appeared in the last run is a finding with that sentence.
SELECT coalesce((SELECT headline FROM sluice.findings f WHERE f.finding_id = v.finding_id AND v.event = 'appeared'
                 AND v.happened_at > (SELECT findings_at FROM sluice.jobs)), v.headline) AS headline
