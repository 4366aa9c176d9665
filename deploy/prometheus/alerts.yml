# `critical` means that pages or labels are not being handled; `warning` can wait for the morning.
groups:
  - name: taxostream-operations
    rules:
      - alert: TaxostreamServiceDown
        # A stopped container also leaves service discovery, and then has no `up` at all.
        expr: |
          up{job=~"taxostream-.+"} == 0
          or absent(up{job="taxostream-classifier"})
          or absent(up{job="taxostream-monitor"})
          or absent(up{job="taxostream-adjuster"})
          or absent(up{job="taxostream-console"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} does not answer."
          action: Read the end of its log and start it again. Pages and labels wait on the bus.

      - alert: TaxostreamServiceNotReady
        expr: taxostream_check_ok == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} fails its check of {{ $labels.check }}."
          action: Its /readyz gives the cause. Bring Kafka or Redis back; the service needs no restart.

      - alert: TaxostreamPagesLagging
        # Measured in time, so that it suits any traffic, and catches classifiers that are stuck.
        expr: |
          max(taxostream_consumer_lag_messages{topic="pages"})
          > 120 * sum(rate(taxostream_results_total[5m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanize }} pages wait, which is over two minutes of work."
          action: If the classifiers are busy, add more, up to one a partition. If idle, read their logs.

      - alert: TaxostreamFeedbackLagging
        expr: max by (job) (taxostream_consumer_lag_messages{topic="feedback"}) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanize }} labels behind."
          action: A rebuild or a long run of the adjuster passes by itself. Otherwise restart it.

      - alert: TaxostreamDeadLetters
        expr: |
          sum by (reason) (rate(taxostream_dead_letters_total{reason!="bad_feedback"}[15m]))
          > 0.001 * scalar(sum(rate(taxostream_results_total[15m])))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over one page in a thousand gets no result: {{ $labels.reason }}."
          action: "`taxostream tail dead-letters --from-start` shows each. Mend the producer and send them again."

      - alert: TaxostreamLabelsRefused
        expr: sum(increase(taxostream_dead_letters_total{reason="bad_feedback"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events on feedback could not be used.
          action: "`taxostream tail dead-letters --from-start` gives each cause, often a misspelt category. Send them again."

      - alert: TaxostreamVersionsDiffer
        expr: count(count by (version) (taxostream_model_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The services use {{ $value }} different versions.
          action: The log of the one left behind says why. Check its way to Redis, and its release.

      - alert: TaxostreamVersionRefused
        expr: sum(increase(taxostream_model_loads_total{outcome="refused"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The published version cannot be loaded, so an older one serves.
          action: Run `taxostream models rollback`, or publish that model again.

      - alert: TaxostreamConsoleFailing
        expr: |
          sum(rate(taxostream_http_requests_total{code=~"5.."}[5m]))
          > 0.05 * sum(rate(taxostream_http_requests_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of HTTP requests fail.
          action: For 503, see the console's /readyz. For 500, its log names the place.

  - name: taxostream-quality
    rules:
      - alert: TaxostreamDrift
        # No `for`: the monitor has already weighed the evidence.
        expr: max by (category) (taxostream_category_drifting) == 1
        labels: {severity: warning}
        annotations:
          summary: "Pages of {{ $labels.category }} are going to other categories."
          action: Read the incident's examples in the console. If their labels are right, keep audits coming and the adjuster repairs it; if not, retract them.

      - alert: TaxostreamCandidateHeld
        expr: max by (version, categories, sources) (taxostream_held_candidate_info) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            Candidate {{ $labels.version }} awaits an operator.
            Categories: {{ or $labels.categories "none" }}.
            Label sources: {{ or $labels.sources "none" }}.
          action: See `taxostream models show {{ $labels.version }}`, then `models publish` it, or `feedback retract --source` the bad labels.

      - alert: TaxostreamNotEnoughLabels
        expr: |
          max(taxostream_categories{audits="not enough"}) > max(taxostream_categories{audits="enough"})
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} categories have too few audits for drift to be noticed."
          action: Label pages in the console, or send audits. `taxostream status` says how many are wanted.

      - alert: TaxostreamManyUnknown
        expr: |
          sum(rate(taxostream_results_total{status="unknown"}[15m]))
          > 0.2 * sum(rate(taxostream_results_total[15m]))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the pages get no category.
          action: Read `reason` in `taxostream tail results`. Look for empty pages, a new language, or too high a min_confidence.

      - alert: TaxostreamNoAdjusterLeads
        expr: max(taxostream_adjuster_leading) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No adjuster holds the lease, so nothing is learnt.
          action: Check that Redis takes writes; its memory or disk may be full.

      - alert: TaxostreamAdjusterStale
        # 100 new labels make a run due within adjust_interval. Raise both times if that is over 3h.
        expr: |
          max(sum by (instance) (increase(taxostream_feedback_labels_total{kind!="seed"}[3h] offset 3h))) > 200
          and sum(increase(taxostream_adjuster_runs_total[6h])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Labels have waited three hours, and the adjuster has finished no run in six.
          action: Read its log, and try `taxostream run adjuster --once`. If it runs out of memory, lower corpus_pages.

      - alert: TaxostreamPublishingPaused
        expr: max(taxostream_publishing_paused) == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: Publishing has been paused for a day, since a rollback.
          action: Retract what caused the bad version, then run `taxostream models resume`.
