# SPDX-License-Identifier: BSL-1.0
#
# Prometheus alert rules for Spillway's pools. Each involves a spillway_ metric, so none fires for
# a Java service that publishes the same executor_ names. See docs/metrics.md.

groups:
  - name: spillway
    rules:
      - record: spillway:busiest_label:threads5m
        # For each pool, the label that took most worker time, and how many threads it kept busy.
        expr: topk without (label) (1, rate(spillway_label_worker_seconds_total[5m]) > 0)

      - alert: SpillwayRefusing
        expr: |
          sum without (outcome) (
            rate(spillway_ended_tasks_total{outcome=~"rejected|dropped|expired"}[5m])
          ) / (rate(spillway_submitted_tasks_total[5m]) > 0) > 0.05
        labels: {severity: critical}
        annotations:
          summary: 'Pool {{ $labels.name }} refuses or times out {{ $value | humanizePercentage }} of its tasks.'
          # Not a label of the alert, which would start again whenever another took the lead.
          description: &busiest_label >-
            {{ with printf "spillway:busiest_label:threads5m{name=%q,job=%q,instance=%q}"
            $labels.name $labels.job $labels.instance | query }}The busiest label is
            {{ first . | label "label" }}, with {{ first . | value | printf "%.2f" }}
            threads.{{ else }}No label has taken worker time.{{ end }}

      - alert: SpillwayQueueFilling
        # A bound in time that comes to no task at all is passed by the first.
        expr: |
          executor_queued_tasks / (
            spillway_queue_capacity_tasks > 0
              or spillway_queue_capacity_tasks + 1 and spillway_queue_max_wait_seconds < Inf
          ) > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'The queue of pool {{ $labels.name }} is {{ $value | humanizePercentage }} full.'
          description: *busiest_label

      - alert: SpillwayBusy
        # Not against spillway_thread_limit, which is meant to be in full use.
        expr: |
          clamp_max(
            avg_over_time(executor_active_threads[5m])
              / (executor_pool_max_threads - spillway_reserved_threads > 0),
            1
          ) > 0.9 and spillway_closed == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Pool {{ $labels.name }} uses {{ $value | humanizePercentage }} of its unreserved threads.'
          description: *busiest_label

      - alert: SpillwayCallersRunTasks
        expr: |
          rate(spillway_caller_ran_tasks_total[5m])
            / (rate(spillway_submitted_tasks_total[5m]) > 0) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Callers run {{ $value | humanizePercentage }} of the tasks of pool {{ $labels.name }}.'
          description: *busiest_label

      - alert: SpillwayTasksFailing
        # A coroutine of co_spawn starts as a task, and may throw in an I/O handler. The handlers
        # that do not throw are left out, as they would dilute the share.
        expr: |
          clamp_max(
            (
              rate(spillway_ended_tasks_total{outcome="failed"}[5m])
                + ignoring (outcome) rate(spillway_failed_io_handlers_total[5m])
            ) / sum without (outcome) (
              rate(spillway_ended_tasks_total{outcome=~"completed|failed"}[5m])
            ),
            1
          ) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the tasks of pool {{ $labels.name }} throw.'

      - alert: SpillwayTaskStuck
        expr: spillway_label_longest_running_seconds > 60
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.label }}Task {{ . }}{{ else }}A handler with no label{{ end }} of pool
            {{ $labels.name }} has run for {{ $value | humanizeDuration }}.

      - alert: SpillwayPaused
        expr: spillway_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Pool {{ $labels.name }} is paused, and starts no task.'

      - alert: SpillwayEventLoopLagging
        expr: spillway_event_loop_lag_seconds > 0.1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'I/O handlers of pool {{ $labels.name }} wait {{ $value | humanizeDuration }}.'

      - alert: SpillwayStarved
        # Threads above the chosen limit are parked, and take no task. Reserved ones may go on
        # ending urgent tasks while all the others stand still.
        expr: |
          (
            spillway_blocked_threads >= (executor_pool_size_threads > 0)
              or spillway_blocked_threads >= (spillway_thread_limit < executor_pool_max_threads)
              or spillway_blocked_threads >= executor_pool_max_threads - (spillway_reserved_threads > 0)
          ) and (
            (executor_queued_tasks > 0 and rate(executor_completed_tasks_total[1m]) == 0)
              or (
                spillway_reserved_threads > 0
                  and sum without (priority) (spillway_priority_queued_tasks{priority=~"low|normal"}) > 0
                  unless sum without (priority) (
                    rate(spillway_priority_started_tasks_total{priority=~"low|normal"}[1m])
                  ) > 0
              )
          ) unless spillway_paused == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Every unreserved thread of pool {{ $labels.name }} waits, and its queue stands still.'

      - alert: SpillwayCannotStartThreads
        expr: increase(spillway_thread_start_failures_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: 'Pool {{ $labels.name }} could not start a thread.'
