# What tracetwin can't tell you itself. It announces regressions on its own; the last group
# repeats them for teams that page only through Alertmanager.
groups:
  - name: tracetwin-health
    rules:
      - alert: TracetwinDown
        expr: absent(up{job=~".*tracetwin.*"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No tracetwin replica answers, so nothing is watching the agents.

      - alert: TracetwinDatabaseDown
        expr: tracetwin_database_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't reach its database."

      - alert: TracetwinSourceStalled
        # A source that has never been read has no time of success, and a backfill may take long.
        expr: |
          max by (source) (tracetwin_source_up) == 0
          or (
            time() - max by (source) (tracetwin_source_last_success_timestamp_seconds) > 1800
            unless max by (source) (rate(tracetwin_source_spans_read_total[15m])) > 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Source {{ $labels.source }} isn't being read."

      - alert: TracetwinMessagesStuck
        expr: time() - min by (channel) (tracetwin_outbox_oldest_timestamp_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages for {{ $labels.channel }} have waited for over 15 minutes."

      - alert: TracetwinMessageRefused
        expr: max(delta(tracetwin_outbox_refused_messages[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A receiver refused a message for good. The log says why.

      - alert: TracetwinJobFailing
        expr: sum by (task) (increase(tracetwin_job_failures_total[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.task }} job keeps failing."

      - alert: TracetwinReloadFailed
        expr: tracetwin_config_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new config and runs the old one."

      - alert: TracetwinRejectingInput
        expr: max by (source) (increase(tracetwin_source_rejects_total[1h])) > 100
        labels: {severity: warning}
        annotations:
          summary: "Source {{ $labels.source }} has spans or lines that can't be understood."

  - name: tracetwin-agents
    rules:
      - alert: TracetwinCheckRegressed
        expr: max by (source, check) (tracetwin_check_regressed) == 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.source }}: {{ $labels.check }} has an open incident."
