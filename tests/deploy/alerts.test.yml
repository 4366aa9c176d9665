# For `promtool test rules`. Each alert is seen quiet, and firing.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a service fails its scrapes, and another leaves discovery
    interval: 1m
    input_series:
      - {series: 'up{job="taxostream-classifier"}', values: 1x4 0x9}
      - {series: 'up{job="taxostream-monitor"}', values: 1x4 stale}
      - {series: 'up{job="taxostream-adjuster"}', values: 1x4 0 1x8}
      - {series: 'up{job="taxostream-console"}', values: 1x14}
      - {series: 'up{job="another"}', values: 0x14}
    alert_rule_test:
      - {eval_time: 6m, alertname: TaxostreamServiceDown}
      - eval_time: 8m
        alertname: TaxostreamServiceDown
        exp_alerts:
          - exp_labels: {job: taxostream-classifier, severity: critical}
            exp_annotations:
              summary: taxostream-classifier does not answer.
              action: &down Read the end of its log and start it again. Pages and labels wait on the bus.
          - exp_labels: {job: taxostream-monitor, severity: critical}
            exp_annotations: {summary: taxostream-monitor does not answer., action: *down}

  - name: drift fires at once, once for two monitors, and clears
    interval: 1m
    input_series:
      - {series: 'taxostream_category_drifting{category="Sports/Golf",instance="a"}', values: _ 1 1 stale}
      - {series: 'taxostream_category_drifting{category="Sports/Golf",instance="b"}', values: _ 1 1 stale}
    alert_rule_test:
      - {eval_time: 0m, alertname: TaxostreamDrift}
      - eval_time: 1m
        alertname: TaxostreamDrift
        exp_alerts:
          - exp_labels: {category: Sports/Golf, severity: warning}
            exp_annotations:
              summary: Pages of Sports/Golf are going to other categories.
              action: Read the incident's examples in the console. If their labels are right, keep audits coming and the adjuster repairs it; if not, retract them.
      - {eval_time: 3m, alertname: TaxostreamDrift}

  - name: a held candidate names its categories and sources
    interval: 1m
    input_series:
      - {series: 'taxostream_held_candidate_info{version="v2",categories="Golf, Space",sources="desk-2"}', values: 1 stale}
      - {series: 'taxostream_held_candidate_info{version="v3"}', values: _ 1 stale}
    alert_rule_test:
      - eval_time: 0m
        alertname: TaxostreamCandidateHeld
        exp_alerts:
          - exp_labels: {version: v2, categories: "Golf, Space", sources: desk-2, severity: warning}
            exp_annotations:
              summary: "Candidate v2 awaits an operator. Categories: Golf, Space. Label sources: desk-2."
              action: See `taxostream models show v2`, then `models publish` it, or `feedback retract --source` the bad labels.
      - eval_time: 1m
        alertname: TaxostreamCandidateHeld
        exp_alerts:
          - exp_labels: {version: v3, severity: warning}
            exp_annotations:
              summary: "Candidate v3 awaits an operator. Categories: none. Label sources: none."
              action: See `taxostream models show v3`, then `models publish` it, or `feedback retract --source` the bad labels.
      - {eval_time: 2m, alertname: TaxostreamCandidateHeld}

  - name: a short outage is borne, and a long one is not
    interval: 1m
    input_series:
      - {series: 'taxostream_check_ok{check="bus"}', values: 0x3 1x5 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaxostreamServiceNotReady}
      - {eval_time: 14m, alertname: TaxostreamServiceNotReady}
    promql_expr_test:
      - eval_time: 16m
        expr: count(ALERTS{alertname="TaxostreamServiceNotReady",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a large lag is no fault while it is seconds of work
    interval: 1m
    input_series:
      - {series: 'taxostream_consumer_lag_messages{topic="pages",instance="a"}', values: 100000x29 200000x20}
      - {series: 'taxostream_consumer_lag_messages{topic="pages",instance="b"}', values: 100000x29 200000x20}
      - {series: 'taxostream_results_total', values: 0+60000x50}
    alert_rule_test:
      - {eval_time: 29m, alertname: TaxostreamPagesLagging}
    promql_expr_test:
      - eval_time: 45m
        expr: count(ALERTS{alertname="TaxostreamPagesLagging",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: an idle classifier is well, and a stuck one is not
    interval: 1m
    input_series:
      - {series: 'taxostream_consumer_lag_messages{topic="pages"}', values: 0x19 3x20}
      - {series: 'taxostream_results_total', values: 500x40}
    alert_rule_test:
      - {eval_time: 19m, alertname: TaxostreamPagesLagging}
    promql_expr_test:
      - eval_time: 35m
        expr: count(ALERTS{alertname="TaxostreamPagesLagging",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a burst of labels is borne, and a backlog is not
    interval: 1m
    input_series:
      - {series: 'taxostream_consumer_lag_messages{topic="feedback"}', values: 5000x19 0x19 5000x40}
    alert_rule_test:
      - {eval_time: 19m, alertname: TaxostreamFeedbackLagging}
      - {eval_time: 39m, alertname: TaxostreamFeedbackLagging}
    promql_expr_test:
      - eval_time: 75m
        expr: count(ALERTS{alertname="TaxostreamFeedbackLagging",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: dead letters count as a share of the pages
    interval: 1m
    input_series:
      - {series: 'taxostream_dead_letters_total{reason="no_id"}', values: 0+1x29 30+100x30}
      - {series: 'taxostream_results_total', values: 0+10000x60}
    alert_rule_test:
      - {eval_time: 29m, alertname: TaxostreamDeadLetters}
    promql_expr_test:
      - eval_time: 45m
        expr: count(ALERTS{alertname="TaxostreamDeadLetters",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: one refused label counts
    interval: 1m
    input_series:
      - {series: 'taxostream_dead_letters_total{reason="bad_feedback"}', values: 0x9 1x80}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaxostreamLabelsRefused}
      - {eval_time: 80m, alertname: TaxostreamLabelsRefused}
    promql_expr_test:
      - eval_time: 11m
        expr: count(ALERTS{alertname="TaxostreamLabelsRefused",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a service is left on an old version
    interval: 1m
    input_series:
      - {series: 'taxostream_model_info{version="v1"}', values: 1x19 stale}
      - {series: 'taxostream_model_info{version="v2"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: TaxostreamVersionsDiffer}
      - {eval_time: 21m, alertname: TaxostreamVersionsDiffer}
    promql_expr_test:
      - eval_time: 15m
        expr: count(ALERTS{alertname="TaxostreamVersionsDiffer",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a damaged version is tried each minute until it is rolled back
    interval: 1m
    input_series:
      - {series: 'taxostream_model_loads_total{outcome="refused"}', values: 0x4 1+1x5 6x10}
      - {series: 'taxostream_model_loads_total{outcome="loaded"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: TaxostreamVersionRefused}
      - {eval_time: 20m, alertname: TaxostreamVersionRefused}
    promql_expr_test:
      - eval_time: 8m
        expr: count(ALERTS{alertname="TaxostreamVersionRefused",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: clients' mistakes are not the console's
    interval: 1m
    input_series:
      - {series: 'taxostream_http_requests_total{code="400"}', values: 0+100x40}
      - {series: 'taxostream_http_requests_total{code="503"}', values: 0x19 0+20x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: TaxostreamConsoleFailing}
    promql_expr_test:
      - eval_time: 38m
        expr: count(ALERTS{alertname="TaxostreamConsoleFailing",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a new installation has a day to get its audits
    interval: 5m
    input_series:
      - {series: 'taxostream_categories{audits="enough"}', values: 2x299 9x10}
      - {series: 'taxostream_categories{audits="not enough"}', values: 8x299 1x10}
    alert_rule_test:
      - {eval_time: 23h, alertname: TaxostreamNotEnoughLabels}
      - {eval_time: 1510m, alertname: TaxostreamNotEnoughLabels}
    promql_expr_test:
      - eval_time: 1450m
        expr: count(ALERTS{alertname="TaxostreamNotEnoughLabels",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: pages stop getting categories
    interval: 1m
    input_series:
      - {series: 'taxostream_results_total{status="labeled"}', values: 0+100x100}
      - {series: 'taxostream_results_total{status="unknown"}', values: 0+5x39 200+100x60}
    alert_rule_test:
      - {eval_time: 39m, alertname: TaxostreamManyUnknown}
    promql_expr_test:
      - eval_time: 90m
        expr: count(ALERTS{alertname="TaxostreamManyUnknown",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a standby is no fault
    interval: 1m
    input_series:
      - {series: 'taxostream_adjuster_leading{instance="a"}', values: 1x9 0x10}
      - {series: 'taxostream_adjuster_leading{instance="b"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaxostreamNoAdjusterLeads}
    promql_expr_test:
      - eval_time: 16m
        expr: count(ALERTS{alertname="TaxostreamNoAdjusterLeads",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: labels wait until a run ends
    interval: 5m
    input_series:
      - {series: 'taxostream_feedback_labels_total{kind="audit"}', values: 0x83 0+50x70}
      - {series: 'taxostream_adjuster_runs_total', values: 3x139 4x14}
    alert_rule_test:
      - {eval_time: 7h, alertname: TaxostreamAdjusterStale}
      - {eval_time: 9h, alertname: TaxostreamAdjusterStale}
      - {eval_time: 12h, alertname: TaxostreamAdjusterStale}
    promql_expr_test:
      - eval_time: 11h
        expr: count(ALERTS{alertname="TaxostreamAdjusterStale",alertstate="firing"})
        exp_samples: [{value: 1}]

  - name: a pause is forgotten
    interval: 5m
    input_series:
      - {series: 'taxostream_publishing_paused', values: 1x299 0x10}
    alert_rule_test:
      - {eval_time: 23h, alertname: TaxostreamPublishingPaused}
      - {eval_time: 1510m, alertname: TaxostreamPublishingPaused}
    promql_expr_test:
      - eval_time: 1450m
        expr: count(ALERTS{alertname="TaxostreamPublishingPaused",alertstate="firing"})
        exp_samples: [{value: 1}]
