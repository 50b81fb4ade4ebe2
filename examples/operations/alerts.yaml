# Prometheus alert rules for Trueup. docs/operations.md says what to do about each.
#
# Every `trueup serve` reports on the whole store, so the rules take the maximum over instances.
# They expect one job for each store, with a name that starts with "trueup".
groups:
  - name: trueup
    rules:
      - alert: TrueupDown
        expr: max by (job) (up{job=~"trueup.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No daemon of {{ $labels.job }} answers, or none can reach the store.

      - alert: TrueupStackUnreadable
        expr: trueup_unreadable_stacks > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read {{ $value }} stack(s). It may lack the key file."

      - alert: TrueupRunFailed
        expr: max by (job, stack) (trueup_stack_state{state="failed"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The latest run of {{ $labels.stack }} failed. See `trueup why {{ $labels.stack }}`.

      - alert: TrueupRecordsFailed
        expr: max by (job, stack) (trueup_records{phase="failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} record(s) of {{ $labels.stack }} have failed."

      - alert: TrueupRecordsOverdue
        expr: max by (job, stack) (trueup_overdue_records) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} record(s) of {{ $labels.stack }} are overdue."

      - alert: TrueupRecordsUnreachable
        expr: max by (job, stack) (trueup_unreachable_records) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No daemon can work on {{ $value }} record(s) of {{ $labels.stack }}.

      - alert: TrueupHealingHeld
        expr: max by (job, stack) (trueup_healing_held_records) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Healing is held for {{ $value }} record(s) of {{ $labels.stack }}.

      - alert: TrueupStackLeftPaused
        expr: max by (job, stack) (trueup_stack_paused) == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stack }} has been paused for 12 hours, so nothing heals it."

      - alert: TrueupGroupShort
        expr: >
          max by (job, stack, group) (trueup_group_ready)
          < 0.75 * max by (job, stack, group) (trueup_group_size)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Only {{ $value }} member(s) of {{ $labels.stack }}/{{ $labels.group }} serve.

      - alert: TrueupServiceShort
        expr: >
          max by (job, stack, service) (trueup_service_up_nodes)
          < max by (job, stack, service) (trueup_service_target)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stack }}/{{ $labels.service }} is up on {{ $value }} node(s)."

      - alert: TrueupServiceInTrouble
        expr: max by (job, stack, service) (trueup_service_in_trouble) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: See `trueup service status {{ $labels.stack }}/{{ $labels.service }}`.

      - alert: TrueupCredentialsRefused
        expr: max by (job, provider) (trueup_provider_paused) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.provider }} refuses the credentials, so work there is paused."

      - alert: TrueupProviderFailing
        expr: >
          sum by (job, provider) (rate(trueup_provider_calls_total{outcome=~"transient|throttled|capacity"}[10m]))
          / sum by (job, provider) (rate(trueup_provider_calls_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.provider }} fail."

      - alert: TrueupPoolCannotStart
        expr: max by (job, stack, pool) (trueup_pool_failed_starts) >= 3
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The last {{ $value }} starts in {{ $labels.stack }}/{{ $labels.pool }} failed.

      - alert: TrueupTicketsWaiting
        expr: max by (job) (trueup_oldest_waiting_ticket_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: A ticket has waited for {{ $value | humanizeDuration }}. See `trueup ticket list`.

      - alert: TrueupMachinesLeaked
        expr: max by (job, stack, pool) (trueup_pool_machines{state="leaked"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stack }}/{{ $labels.pool }} cannot delete {{ $value }} machine(s)."

      - alert: TrueupOrphans
        expr: max by (job) (trueup_orphans) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} object(s) have the store's marker and no record. See `trueup orphans`."

      - alert: TrueupWebhookFailing
        expr: max by (job) (trueup_webhook_backlog) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook has yet to take {{ $value }} notice(s).
