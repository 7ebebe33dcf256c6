# SPDX-License-Identifier: BSL-1.0
#
# For `promtool test rules`. Each alert must fire for the pools named bad, and for no other.

rule_files: [../../adapters/alerts/spillway.yml]
evaluation_interval: 1m

tests:
  - name: SpillwayRefusing
    interval: 1m
    input_series:
      - {series: 'spillway_submitted_tasks_total{name="bad"}', values: 0+100x15}
      - {series: 'spillway_ended_tasks_total{name="bad",outcome="rejected"}', values: 0+15x15}
      - {series: 'spillway_ended_tasks_total{name="bad",outcome="expired"}', values: 0+5x15}
      - {series: 'spillway_ended_tasks_total{name="bad",outcome="completed"}', values: 0+80x15}
      - {series: 'spillway_submitted_tasks_total{name="good"}', values: 0+100x15}
      - {series: 'spillway_ended_tasks_total{name="good",outcome="rejected"}', values: 0+4x15}
      - {series: 'spillway_submitted_tasks_total{name="idle"}', values: 9+0x15}
      - {series: 'spillway_ended_tasks_total{name="idle",outcome="rejected"}', values: 9+0x15}
    alert_rule_test:
      - alertname: SpillwayRefusing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: bad, severity: critical}
            exp_annotations:
              summary: 'Pool bad refuses or times out 20% of its tasks.'
              description: &no_label 'No label has taken worker time.'

  - name: I/O handlers do not change 50 of 100 requests, and the busiest label is named
    interval: 1m
    input_series:
      - {series: 'spillway_submitted_tasks_total{name="b\"ad",instance="a"}', values: 0+100x15}
      - {series: 'spillway_io_handlers_total{name="b\"ad",instance="a"}', values: 0+1300x15}
      - {series: 'spillway_ended_tasks_total{name="b\"ad",instance="a",outcome="rejected"}', values: 0+50x15}
      - {series: 'spillway_caller_ran_tasks_total{name="b\"ad",instance="a"}', values: 0+25x15}
      - {series: 'spillway_label_worker_seconds_total{name="b\"ad",instance="a",label="<export>"}', values: 0+450x15}
      - {series: 'spillway_label_worker_seconds_total{name="b\"ad",instance="a",label="earlier"}', values: 90000+6x15}
      - {series: 'spillway_label_worker_seconds_total{name="b\"ad",instance="0",label="elsewhere"}', values: 0+900x15}
      - {series: 'spillway_label_worker_seconds_total{name="good",instance="a",label="search"}', values: 0+900x15}
      - {series: 'spillway_submitted_tasks_total{name="only_io"}', values: 0+0x15}
      - {series: 'spillway_io_handlers_total{name="only_io"}', values: 0+1300x15}
      - {series: 'spillway_ended_tasks_total{name="only_io",outcome="rejected"}', values: 0+0x15}
      - {series: 'spillway_caller_ran_tasks_total{name="only_io"}', values: 0+0x15}
    alert_rule_test:
      - alertname: SpillwayRefusing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: b"ad, instance: a, severity: critical}
            exp_annotations:
              summary: 'Pool b"ad refuses or times out 50% of its tasks.'
              description: 'The busiest label is <export>, with 7.50 threads.'
      - alertname: SpillwayCallersRunTasks
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: b"ad, instance: a, severity: warning}
            exp_annotations:
              summary: 'Callers run 25% of the tasks of pool b"ad.'
              description: 'The busiest label is <export>, with 7.50 threads.'

  - name: SpillwayQueueFilling
    interval: 1m
    input_series:
      - {series: 'executor_queued_tasks{name="bad"}', values: 90+0x15}
      - {series: 'spillway_queue_capacity_tasks{name="bad"}', values: 100+0x15}
      - {series: 'executor_queued_tasks{name="good"}', values: 70+0x15}
      - {series: 'spillway_queue_capacity_tasks{name="good"}', values: 100+0x15}
      - {series: 'executor_queued_tasks{name="synchronous"}', values: 1+0x15}
      - {series: 'spillway_queue_capacity_tasks{name="synchronous"}', values: 0+0x15}
      - {series: 'executor_queued_tasks{name="unbounded"}', values: 500+0x15}
      - {series: 'spillway_queue_capacity_tasks{name="unbounded"}', values: Inf Inf Inf Inf}
    alert_rule_test:
      - {alertname: SpillwayQueueFilling, eval_time: 1m, exp_alerts: []}
      - alertname: SpillwayQueueFilling
        eval_time: 3m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations:
              summary: 'The queue of pool bad is 90% full.'
              description: *no_label

  - name: SpillwayQueueFilling under a bound in time
    interval: 1m
    input_series:
      - {series: 'executor_queued_tasks{name="bad"}', values: 9 1 9 1}
      - {series: 'spillway_queue_capacity_tasks{name="bad"}', values: 10 0 10 0}
      - {series: 'spillway_queue_max_wait_seconds{name="bad"}', values: 0.05+0x3}
      - {series: 'executor_queued_tasks{name="empty"}', values: 0+0x3}
      - {series: 'spillway_queue_capacity_tasks{name="empty"}', values: 0+0x3}
      - {series: 'spillway_queue_max_wait_seconds{name="empty"}', values: 0.05+0x3}
      - {series: 'executor_queued_tasks{name="synchronous"}', values: 1+0x3}
      - {series: 'spillway_queue_capacity_tasks{name="synchronous"}', values: 0+0x3}
      - {series: 'spillway_queue_max_wait_seconds{name="synchronous"}', values: Inf Inf Inf Inf}
    alert_rule_test:
      - alertname: SpillwayQueueFilling
        eval_time: 3m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations:
              summary: 'The queue of pool bad is 100% full.'
              description: *no_label

  - name: SpillwayBusy
    interval: 1m
    input_series:
      - {series: 'executor_active_threads{name="bad"}', values: 8+0x15}
      - {series: 'executor_pool_max_threads{name="bad"}', values: 8+0x15}
      - {series: 'spillway_reserved_threads{name="bad"}', values: 0+0x15}
      - {series: 'spillway_closed{name="bad"}', values: 0+0x15}
      - {series: 'executor_active_threads{name="good"}', values: 6+0x15}
      - {series: 'executor_pool_max_threads{name="good"}', values: 8+0x15}
      - {series: 'spillway_thread_limit{name="good"}', values: 6+0x15}
      - {series: 'spillway_reserved_threads{name="good"}', values: 0+0x15}
      - {series: 'spillway_closed{name="good"}', values: 0+0x15}
      - {series: 'executor_active_threads{name="java"}', values: 8+0x15}
      - {series: 'executor_pool_max_threads{name="java"}', values: 8+0x15}
    alert_rule_test:
      - {alertname: SpillwayBusy, eval_time: 4m, exp_alerts: []}
      - alertname: SpillwayBusy
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations:
              summary: 'Pool bad uses 100% of its unreserved threads.'
              description: *no_label

  - name: SpillwayBusy with reserved threads
    interval: 1m
    input_series:
      - {series: 'executor_active_threads{name="bad"}', values: 7+0x15}
      - {series: 'executor_pool_max_threads{name="bad"}', values: 8+0x15}
      - {series: 'spillway_reserved_threads{name="bad"}', values: 2+0x15}
      - {series: 'spillway_closed{name="bad"}', values: 0+0x15}
      - {series: 'executor_active_threads{name="good"}', values: 5+0x15}
      - {series: 'executor_pool_max_threads{name="good"}', values: 8+0x15}
      - {series: 'spillway_reserved_threads{name="good"}', values: 2+0x15}
      - {series: 'spillway_closed{name="good"}', values: 0+0x15}
    alert_rule_test:
      - alertname: SpillwayBusy
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations:
              summary: 'Pool bad uses 100% of its unreserved threads.'
              description: *no_label

  - name: SpillwayCallersRunTasks
    interval: 1m
    input_series:
      - {series: 'spillway_submitted_tasks_total{name="bad"}', values: 0+100x15}
      - {series: 'spillway_caller_ran_tasks_total{name="bad"}', values: 0+25x15}
      - {series: 'spillway_submitted_tasks_total{name="good"}', values: 0+100x15}
      - {series: 'spillway_caller_ran_tasks_total{name="good"}', values: 0+1x15}
    alert_rule_test:
      - {alertname: SpillwayCallersRunTasks, eval_time: 4m, exp_alerts: []}
      - alertname: SpillwayCallersRunTasks
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations:
              summary: 'Callers run 25% of the tasks of pool bad.'
              description: *no_label

  - name: SpillwayTasksFailing
    interval: 1m
    input_series:
      - {series: 'spillway_ended_tasks_total{name="bad",outcome="completed"}', values: 0+90x15}
      - {series: 'spillway_ended_tasks_total{name="bad",outcome="failed"}', values: 0+10x15}
      - {series: 'spillway_failed_io_handlers_total{name="bad"}', values: 0+0x15}
      - {series: 'spillway_ended_tasks_total{name="bad_coroutines",outcome="completed"}', values: 0+100x15}
      - {series: 'spillway_ended_tasks_total{name="bad_coroutines",outcome="failed"}', values: 0+0x15}
      - {series: 'spillway_failed_io_handlers_total{name="bad_coroutines"}', values: 0+20x15}
      - {series: 'spillway_ended_tasks_total{name="bad_io",outcome="completed"}', values: 0+0x15}
      - {series: 'spillway_ended_tasks_total{name="bad_io",outcome="failed"}', values: 0+0x15}
      - {series: 'spillway_failed_io_handlers_total{name="bad_io"}', values: 0+3x15}
      - {series: 'spillway_ended_tasks_total{name="good",outcome="completed"}', values: 0+99x15}
      - {series: 'spillway_ended_tasks_total{name="good",outcome="failed"}', values: 0+1x15}
      - {series: 'spillway_failed_io_handlers_total{name="good"}', values: 0+1x15}
      - {series: 'spillway_ended_tasks_total{name="idle",outcome="completed"}', values: 0+0x15}
      - {series: 'spillway_ended_tasks_total{name="idle",outcome="failed"}', values: 0+0x15}
      - {series: 'spillway_failed_io_handlers_total{name="idle"}', values: 0+0x15}
      - {series: 'spillway_io_handlers_total{name="bad"}', values: 0+9000x15}
    alert_rule_test:
      - {alertname: SpillwayTasksFailing, eval_time: 4m, exp_alerts: []}
      - alertname: SpillwayTasksFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations: {summary: '10% of the tasks of pool bad throw.'}
          - exp_labels: {name: bad_coroutines, severity: warning}
            exp_annotations: {summary: '20% of the tasks of pool bad_coroutines throw.'}
          - exp_labels: {name: bad_io, severity: warning}
            exp_annotations: {summary: '100% of the tasks of pool bad_io throw.'}

  - name: SpillwayTaskStuck
    interval: 1m
    input_series:
      - {series: 'spillway_label_longest_running_seconds{name="bad",label="export"}', values: 0+60x15}
      - {series: 'spillway_label_longest_running_seconds{name="bad",label="search"}', values: 5+0x15}
      - {series: 'spillway_label_longest_running_seconds{name="bad_io"}', values: 0+60x15}
    alert_rule_test:
      - {alertname: SpillwayTaskStuck, eval_time: 1m, exp_alerts: []}
      - alertname: SpillwayTaskStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {name: bad, label: export, severity: warning}
            exp_annotations: {summary: 'Task export of pool bad has run for 2m 0s.'}
          - exp_labels: {name: bad_io, severity: warning}
            exp_annotations: {summary: 'A handler with no label of pool bad_io has run for 2m 0s.'}

  - name: SpillwayPaused
    interval: 1m
    input_series:
      - {series: 'spillway_paused{name="bad"}', values: 1+0x15}
      - {series: 'spillway_paused{name="briefly"}', values: 1 1 1 0 1 1 1}
    alert_rule_test:
      - {alertname: SpillwayPaused, eval_time: 4m, exp_alerts: []}
      - alertname: SpillwayPaused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations: {summary: 'Pool bad is paused, and starts no task.'}

  - name: SpillwayEventLoopLagging
    interval: 1m
    input_series:
      - {series: 'spillway_event_loop_lag_seconds{name="bad"}', values: 0.25+0x15}
      - {series: 'spillway_event_loop_lag_seconds{name="blip"}', values: 0 0 2 0}
    alert_rule_test:
      - {alertname: SpillwayEventLoopLagging, eval_time: 0m, exp_alerts: []}
      - alertname: SpillwayEventLoopLagging
        eval_time: 2m
        exp_alerts:
          - exp_labels: {name: bad, severity: warning}
            exp_annotations: {summary: 'I/O handlers of pool bad wait 250ms.'}

  - name: SpillwayStarved
    interval: 30s
    input_series:
      - {series: 'executor_queued_tasks{name="bad"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="bad"}', values: 4+0x15}
      - {series: 'executor_pool_size_threads{name="bad"}', values: 4+0x15}
      - {series: 'executor_completed_tasks_total{name="bad"}', values: 7+0x15}
      - {series: 'executor_queued_tasks{name="moving"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="moving"}', values: 4+0x15}
      - {series: 'executor_pool_size_threads{name="moving"}', values: 4+0x15}
      - {series: 'executor_completed_tasks_total{name="moving"}', values: 0+50x15}
      - {series: 'executor_queued_tasks{name="paused"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="paused"}', values: 4+0x15}
      - {series: 'executor_pool_size_threads{name="paused"}', values: 4+0x15}
      - {series: 'executor_completed_tasks_total{name="paused"}', values: 7+0x15}
      - {series: 'spillway_paused{name="paused"}', values: 1+0x15}
      - {series: 'executor_queued_tasks{name="working"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="working"}', values: 3+0x15}
      - {series: 'executor_pool_size_threads{name="working"}', values: 4+0x15}
      - {series: 'executor_completed_tasks_total{name="working"}', values: 7+0x15}
    alert_rule_test:
      - alertname: SpillwayStarved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {name: bad, severity: critical}
            exp_annotations: {summary: 'Every unreserved thread of pool bad waits, and its queue stands still.'}

  - name: SpillwayStarved with parked threads
    interval: 30s
    input_series:
      - {series: 'executor_queued_tasks{name="bad"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="bad"}', values: 4+0x15}
      - {series: 'spillway_thread_limit{name="bad"}', values: 4+0x15}
      - {series: 'executor_pool_size_threads{name="bad"}', values: 10+0x15}
      - {series: 'executor_pool_max_threads{name="bad"}', values: 200+0x15}
      - {series: 'executor_completed_tasks_total{name="bad"}', values: 7+0x15}
      - {series: 'executor_queued_tasks{name="working"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="working"}', values: 3+0x15}
      - {series: 'spillway_thread_limit{name="working"}', values: 4+0x15}
      - {series: 'executor_pool_size_threads{name="working"}', values: 10+0x15}
      - {series: 'executor_pool_max_threads{name="working"}', values: 200+0x15}
      - {series: 'executor_completed_tasks_total{name="working"}', values: 7+0x15}
    alert_rule_test:
      - alertname: SpillwayStarved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {name: bad, severity: critical}
            exp_annotations: {summary: 'Every unreserved thread of pool bad waits, and its queue stands still.'}

  - name: SpillwayStarved while reserved threads end urgent tasks
    interval: 30s
    input_series:
      - {series: 'executor_queued_tasks{name="bad"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="bad"}', values: 3+0x15}
      - {series: 'executor_pool_max_threads{name="bad"}', values: 4+0x15}
      - {series: 'spillway_reserved_threads{name="bad"}', values: 1+0x15}
      - {series: 'executor_completed_tasks_total{name="bad"}', values: 0+60x15}
      - {series: 'spillway_priority_queued_tasks{name="bad",priority="low"}', values: 9+0x15}
      - {series: 'spillway_priority_started_tasks_total{name="bad",priority="low"}', values: 7+0x15}
      - {series: 'spillway_priority_wait_seconds_count{name="bad",priority="low"}', values: 7+30x15} # they expire
      - {series: 'spillway_priority_started_tasks_total{name="bad",priority="high"}', values: 0+10x15}
      - {series: 'executor_queued_tasks{name="moving"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="moving"}', values: 3+0x15}
      - {series: 'executor_pool_max_threads{name="moving"}', values: 4+0x15}
      - {series: 'spillway_reserved_threads{name="moving"}', values: 1+0x15}
      - {series: 'executor_completed_tasks_total{name="moving"}', values: 0+60x15}
      - {series: 'spillway_priority_queued_tasks{name="moving",priority="low"}', values: 9+0x15}
      - {series: 'spillway_priority_started_tasks_total{name="moving",priority="low"}', values: 0+50x15}
      - {series: 'spillway_priority_started_tasks_total{name="moving",priority="high"}', values: 0+10x15}
      - {series: 'executor_queued_tasks{name="keyed"}', values: 9+0x15}
      - {series: 'spillway_blocked_threads{name="keyed"}', values: 1+0x15}
      - {series: 'executor_pool_max_threads{name="keyed"}', values: 4+0x15}
      - {series: 'spillway_reserved_threads{name="keyed"}', values: 1+0x15}
      - {series: 'executor_completed_tasks_total{name="keyed"}', values: 0+60x15}
      - {series: 'spillway_priority_queued_tasks{name="keyed",priority="low"}', values: 9+0x15}
      - {series: 'spillway_priority_started_tasks_total{name="keyed",priority="low"}', values: 7+0x15}
      - {series: 'spillway_priority_started_tasks_total{name="keyed",priority="high"}', values: 0+10x15}
    alert_rule_test:
      - alertname: SpillwayStarved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {name: bad, severity: critical}
            exp_annotations: {summary: 'Every unreserved thread of pool bad waits, and its queue stands still.'}

  - name: SpillwayCannotStartThreads
    interval: 1m
    input_series:
      - {series: 'spillway_thread_start_failures_total{name="bad"}', values: 0 0 0 1}
      - {series: 'spillway_thread_start_failures_total{name="recovered"}', values: 3+0x15}
    alert_rule_test:
      - {alertname: SpillwayCannotStartThreads, eval_time: 2m, exp_alerts: []}
      - alertname: SpillwayCannotStartThreads
        eval_time: 3m
        exp_alerts:
          - exp_labels: {name: bad, severity: critical}
            exp_annotations: {summary: 'Pool bad could not start a thread.'}
