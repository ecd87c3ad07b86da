# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: down only once every replica is, or has left service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="tracetwin", instance="a"}', values: 1 0x30}
      - {series: 'up{job="tracetwin", instance="b"}', values: 1x10 stale}
      - {series: 'up{job="other", instance="c"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: TracetwinDown}
      - eval_time: 20m
        alertname: TracetwinDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No tracetwin replica answers, so nothing is watching the agents.

  - name: a database outage and a bad reload, but not a blip
    interval: 1m
    input_series:
      - {series: 'tracetwin_database_up{instance="a"}', values: 1 0x20}
      - {series: 'tracetwin_database_up{instance="b"}', values: 1x8 0 0 1x10}
      - {series: 'tracetwin_config_last_reload_successful{instance="a"}', values: 1x20}
      - {series: 'tracetwin_config_last_reload_successful{instance="b"}', values: 1 0x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: TracetwinDatabaseDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a can't reach its database.}
      - eval_time: 15m
        alertname: TracetwinReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b refused its new config and runs the old one.}

  - name: a failing or stuck source, once for two replicas, but not a long backfill
    interval: 1m
    input_series:
      - {series: 'tracetwin_source_up{source="failing", instance="a"}', values: 0x60}
      - {series: 'tracetwin_source_up{source="failing", instance="b"}', values: 0x60}
      - {series: 'tracetwin_source_last_success_timestamp_seconds{source="well"}', values: 0+60x60}
      - {series: 'tracetwin_source_last_success_timestamp_seconds{source="stuck"}', values: 0x60}
      - {series: 'tracetwin_source_last_success_timestamp_seconds{source="busy"}', values: 0x60}
      - {series: 'tracetwin_source_spans_read_total{source="stuck"}', values: 5x60}
      - {series: 'tracetwin_source_spans_read_total{source="busy"}', values: 0+1000x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: TracetwinSourceStalled
        exp_alerts:
          - exp_labels: {severity: warning, source: failing}
            exp_annotations: {summary: Source failing isn't being read.}
          - exp_labels: {severity: warning, source: stuck}
            exp_annotations: {summary: Source stuck isn't being read.}

  - name: messages that wait or are refused
    interval: 1m
    input_series:
      - {series: 'tracetwin_outbox_oldest_timestamp_seconds{channel="slack"}', values: 0x60}
      - {series: 'tracetwin_outbox_oldest_timestamp_seconds{channel="webhook:1"}', values: 0+60x60}
      - {series: tracetwin_outbox_refused_messages, values: 0x20 1x40}
    alert_rule_test:
      - {eval_time: 15m, alertname: TracetwinMessagesStuck}
      - eval_time: 25m
        alertname: TracetwinMessagesStuck
        exp_alerts:
          - exp_labels: {severity: warning, channel: slack}
            exp_annotations: {summary: Messages for slack have waited for over 15 minutes.}
      - eval_time: 25m
        alertname: TracetwinMessageRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A receiver refused a message for good. The log says why.}
      - {eval_time: 50m, alertname: TracetwinMessageRefused}

  - name: steady failures and rejects, but not single ones
    interval: 1m
    input_series:
      - {series: 'tracetwin_job_failures_total{task="retention"}', values: 0+1x60}
      - {series: 'tracetwin_job_failures_total{task="poll"}', values: 0x35 1x25}
      - {series: 'tracetwin_source_rejects_total{source="claims"}', values: 0+10x60}
      - {series: 'tracetwin_source_rejects_total{source="billing"}', values: 0x10 3x50}
    alert_rule_test:
      - eval_time: 40m
        alertname: TracetwinJobFailing
        exp_alerts:
          - exp_labels: {severity: warning, task: retention}
            exp_annotations: {summary: The retention job keeps failing.}
      - eval_time: 40m
        alertname: TracetwinRejectingInput
        exp_alerts:
          - exp_labels: {severity: warning, source: claims}
            exp_annotations:
              summary: Source claims has spans or lines that can't be understood.

  - name: an incident, once for two replicas, while it is open
    interval: 1m
    input_series:
      - series: 'tracetwin_check_regressed{source="claims", check="one-claim", instance="a"}'
        values: 0 1x5 0x5
      - series: 'tracetwin_check_regressed{source="claims", check="one-claim", instance="b"}'
        values: 0 1x5 0x5
    alert_rule_test:
      - eval_time: 3m
        alertname: TracetwinCheckRegressed
        exp_alerts:
          - exp_labels: {severity: info, source: claims, check: one-claim}
            exp_annotations: {summary: "claims: one-claim has an open incident."}
      - {eval_time: 10m, alertname: TracetwinCheckRegressed}
