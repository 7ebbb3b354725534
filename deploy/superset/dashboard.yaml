# The dashboard, row by row. A row is 12 wide, a unit of height is 8 pixels, and `params` are Superset's own for
# that chart. A `dataset` is one of those at the end of this file, or else a view of schema sluice.
title: pgsluice

# A filter applies to the charts whose dataset has its column.
filters:
  - {name: Job, dataset: jobs, column: job}
  - {name: Item, dataset: items, column: label}
  - {name: Segment, dataset: segments, column: segment}

rows:
  - height: 18
    charts:
      - name: Job
        width: 12
        dataset: jobs
        params:
          viz_type: table
          query_mode: raw
          all_columns: [job, kind, state, baskets, patterns, rules, checked_at, notice, error]
          include_search: false
  - height: 30
    charts:
      - name: News, the latest first
        width: 12
        dataset: item_news
        params:
          viz_type: table
          groupby: [day, news, headline]
          timeseries_limit_metric: {expressionType: SQL, sqlExpression: min(place), label: first}
  - height: 44
    charts:
      - name: Rising, over time
        width: 6
        dataset: trend_timelines
        params: &timeline
          viz_type: echarts_timeseries_line
          x_axis: period_start
          groupby: [pattern]
          metrics: [&share {expressionType: SQL, sqlExpression: max(support), label: share of baskets}]
          limit: 4
          timeseries_limit_metric: &rank {expressionType: SQL, sqlExpression: min(rank), label: rank}
          order_desc: false
          row_limit: 1000
          y_axis_format: .1~%
          rich_tooltip: true
          showTooltipTotal: false
          showTooltipPercentage: false
          show_legend: true
          legendType: plain
      - name: Falling, over time
        width: 6
        dataset: decline_timelines
        params: *timeline
  - height: 44
    charts:
      - name: Trends
        width: 6
        dataset: item_trends
        params: &changes
          viz_type: table
          groupby: [rank, pattern, nature, onset, support_before, support_after, support_now]
          timeseries_limit_metric: &first {expressionType: SQL, sqlExpression: min(rank), label: first}
      - name: Declines
        width: 6
        dataset: item_declines
        params: *changes
  - height: 44
    charts:
      - name: Rules worth reading
        width: 6
        dataset: item_insights
        params:
          viz_type: table
          groupby: [rank, antecedent, consequent, count, confidence, lift]
          timeseries_limit_metric: *first
      - name: How segments differ
        width: 6
        dataset: item_differences
        params:
          viz_type: table
          groupby: [rank, segment, pattern, support, rest_support]
          timeseries_limit_metric: *first
  - height: 44
    charts:
      - name: Bundles
        width: 6
        dataset: item_bundles
        params:
          viz_type: table
          groupby: [rank, pattern, count, expected_count, extra_value]
          timeseries_limit_metric: *first
      - name: Themes
        width: 6
        dataset: themes
        params:
          viz_type: table
          groupby: [rank, theme, size, share]
          timeseries_limit_metric: *first
  - height: 44
    charts:
      - name: Partners
        width: 6
        dataset: partners
        params:
          viz_type: table
          query_mode: raw
          all_columns: [label, partner_label, count, confidence, lift]
          order_by_cols: ['["score", false]']
      - name: Items, over time
        width: 6
        dataset: item_timelines
        params:
          <<: *timeline
          timeseries_limit_metric: {expressionType: SQL, sqlExpression: sum(count), label: baskets}
          order_desc: true
  - height: 44
    charts:
      - name: Commonest items
        width: 4
        dataset: items
        params:
          viz_type: echarts_timeseries_bar
          x_axis: label
          metrics: [*share]
          orientation: horizontal
          x_axis_sort: share of baskets
          x_axis_sort_asc: true
          order_desc: true
          row_limit: 12
          y_axis_format: .1~%
          show_legend: false
      - name: Top rules by lift, of all items
        width: 8
        dataset: rules
        params:
          viz_type: table
          query_mode: raw
          all_columns: [antecedent, consequent, count, support, confidence, lift, since]
          order_by_cols: ['["lift", false]', '["support", false]']
  - height: 44
    charts:
      - name: Top rules within segments, of all items
        width: 6
        dataset: segment_rules
        params:
          viz_type: table
          query_mode: raw
          all_columns: [segment, antecedent, consequent, count, confidence, lift]
          order_by_cols: ['["leverage", false]']
      - name: Rules that came and went, of all items
        width: 6
        dataset: rule_events
        params:
          viz_type: table
          query_mode: raw
          all_columns: [happened_at, event, antecedent, consequent]
          order_by_cols: ['["happened_at", false]']

# These go into the params of every table.
tables:
  # A finding has a row for each of its items, and grouping makes it one again.
  query_mode: aggregate
  order_desc: false
  # Superset warns of a result that reaches its limit, as a full list of findings would at 1,000.
  row_limit: 1001
  page_length: 0
  include_search: true
  show_cell_bars: false
  # Superset would show an item such as <a href=...> as a link.
  allow_render_html: false
  column_config:
    support: &percent {d3NumberFormat: .1%, d3SmallNumberFormat: .1%}
    confidence: *percent
    support_before: *percent
    support_after: *percent
    support_now: *percent
    rest_support: *percent
    share: *percent
    lift: {d3NumberFormat: .1f, d3SmallNumberFormat: .2f}
    count: &whole {d3NumberFormat: ",.0f"}
    baskets: *whole
    expected_count: *whole
    extra_value: *whole
    size: *whole
    patterns: *whole
    rules: *whole
    onset: &day {d3TimeFormat: "%Y-%m-%d"}
    since: *day
    day: *day
    checked_at: &minute {d3TimeFormat: "%Y-%m-%d %H:%M"}
    happened_at: *minute

# Superset can't filter on an array. So each of these is repeated for each of its `items`, with that item's label.
# Ranks are looked up in an object, since the planner expects one row of a job and would join by a nested loop.
# Superset rewrites the operator ->> wrongly, so its function stands here.
datasets:
  item_insights: SELECT *, antecedent_items || consequent_items AS items FROM sluice.insights
  item_trends: SELECT * FROM sluice.trends
  item_declines: SELECT * FROM sluice.declines
  item_differences: SELECT * FROM sluice.differences
  item_bundles: SELECT * FROM sluice.bundles
  # Events by when they were noticed, and other trends and declines by their onsets, as a first run has no events.
  item_news: |
    SELECT *, row_number() OVER (ORDER BY day DESC, news = 'seasonal', rank) AS place FROM (
        SELECT job, happened_at AS day, event AS news, headline, items, event_id AS rank FROM sluice.finding_events
        UNION ALL
        SELECT job, date_trunc('day', onset), nature, headline, items, rank
        FROM (SELECT * FROM sluice.trends UNION ALL SELECT * FROM sluice.declines) c
        WHERE onset IS NOT NULL AND finding_id NOT IN (SELECT finding_id FROM sluice.finding_events)
    ) n
  item_timelines: SELECT * FROM sluice.timelines WHERE cardinality(items) = 1 AND terms IS NULL
  trend_timelines: |
    SELECT * FROM (
        SELECT *, jsonb_object_field_text(
            (SELECT jsonb_object_agg((job, pattern)::text, rank) FROM sluice.trends), (job, pattern)::text
        )::integer AS rank
        FROM sluice.timelines
    ) t WHERE rank IS NOT NULL
  decline_timelines: |
    SELECT * FROM (
        SELECT *, jsonb_object_field_text(
            (SELECT jsonb_object_agg((job, pattern)::text, rank) FROM sluice.declines), (job, pattern)::text
        )::integer AS rank
        FROM sluice.timelines
    ) t WHERE rank IS NOT NULL
