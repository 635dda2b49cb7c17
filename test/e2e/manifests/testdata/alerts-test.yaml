# For promtool test rules. Each case asks which alerts fire, so a rule that
# fires in another's case fails too. A series has one sample a minute.
rule_files: [alerts.yaml]
tests:
  - name: an agent that restarts raises nothing, and one that stays down raises one alert
    interval: 1m
    input_series:
      - {series: 'opencontrail_agent_up{instance="restarts"}', values: 1 0 0 1x17}
      - {series: 'opencontrail_agent_up{instance="down"}', values: 1 0x14 1x4}
      - {series: 'opencontrail_ports{instance="down", state="missing"}', values: 0 3x14 0x4}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance, severity) (ALERTS{alertstate="firing"})', eval_time: 2m}
      - expr: *firing
        eval_time: 3m
        exp_samples: &agent
          - {labels: '{alertname="OpenContrailAgentDown", instance="down", severity="critical"}', value: 1}
      - {expr: *firing, eval_time: 15m, exp_samples: *agent}
      - {expr: *firing, eval_time: 16m}

  - name: a control node that stays away
    interval: 1m
    input_series:
      - {series: 'opencontrail_control_node_up{instance="reconnects"}', values: 1 0 0 0 1x6}
      - {series: 'opencontrail_control_node_up{instance="alone"}', values: 1 0x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="OpenContrailControlNodeDown", instance="alone", severity="critical"}', value: 1}

  - name: ADDs that keep failing, but not one that fails once, nor DELs, nor a monitor's restart
    interval: 1m
    input_series:
      - {series: 'opencontrail_calls_total{instance="failing", verb="ADD", code="11"}', values: 0+1x15 15x10}
      - {series: 'opencontrail_calls_total{instance="failing", verb="ADD", code="7"}', values: _ _ _ 1+1x12 13x10}
      - {series: 'opencontrail_calls_total{instance="well", verb="ADD", code="0"}', values: 0+5x25}
      - {series: 'opencontrail_calls_total{instance="well", verb="ADD", code="11"}', values: 0 1x7 0x16}
      - {series: 'opencontrail_calls_total{instance="well", verb="DEL", code="11"}', values: 0+1x25}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="OpenContrailAddsFailing", instance="failing", severity="warning"}', value: 1}
      - {expr: *firing, eval_time: 21m}

  - name: ADDs that are mostly slow, but not a few of them, nor one burst, nor DELs, nor an idle node
    interval: 1m
    input_series:
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="slow", verb="ADD", le="5"}', values: 0+1x20 23+3x19}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="slow", verb="ADD", le="10"}', values: 0+3x20 63+3x19}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="slow", verb="ADD", le="+Inf"}', values: 0+3x20 63+3x19}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="few", verb="ADD", le="5"}', values: 0+2x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="few", verb="ADD", le="10"}', values: 0+3x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="few", verb="ADD", le="+Inf"}', values: 0+3x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="burst", verb="ADD", le="5"}', values: 0x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="burst", verb="ADD", le="10"}', values: 0 0 40 80 110x36}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="burst", verb="ADD", le="+Inf"}', values: 0 0 40 80 110x36}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="few", verb="DEL", le="5"}', values: 0x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="few", verb="DEL", le="10"}', values: 0+9x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="few", verb="DEL", le="+Inf"}', values: 0+9x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="idle", verb="ADD", le="5"}', values: 0x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="idle", verb="ADD", le="10"}', values: 0x40}
      - {series: 'opencontrail_call_duration_seconds_bucket{instance="idle", verb="ADD", le="+Inf"}', values: 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 13m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OpenContrailAddsSlow", instance="slow", severity="warning"}', value: 1}
      - {expr: *firing, eval_time: 25m}

  - name: ports that stay broken, in whichever way, but not those that are repaired or cannot be seen
    interval: 1m
    input_series:
      - {series: 'opencontrail_agent_up{instance="broken"}', values: 1x10}
      - {series: 'opencontrail_ports{instance="broken", state="missing"}', values: 1 1 1 0x7}
      - {series: 'opencontrail_ports{instance="broken", state="inactive"}', values: 0 0 0 1x7}
      - {series: 'opencontrail_ports{instance="broken", state="damaged"}', values: 0 0 0 0 0 2x5}
      - {series: 'opencontrail_ports{instance="well", state="ok"}', values: 9x10}
      - {series: 'opencontrail_ports{instance="well", state="missing"}', values: 4 4 0x8}
      - {series: 'opencontrail_ports{instance="well", state="unknown"}', values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
    alert_rule_test:
      - alertname: OpenContrailPortsNotRepaired
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: broken, severity: critical}
            exp_annotations:
              summary: "Ports on broken that the monitor cannot repair: 3."
              description: Run opencontrail ports in the monitor's container to see which pods, and why.

  - name: a pending delete that grows old, but not a queue that moves
    interval: 1m
    input_series:
      - {series: 'opencontrail_oldest_pending_delete_seconds{instance="stuck"}', values: 0+60x40}
      - {series: 'opencontrail_oldest_pending_delete_seconds{instance="busy"}', values: 90x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
    alert_rule_test:
      - alertname: OpenContrailPendingDeletesOld
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations:
              summary: A delete on stuck has been pending for 40m 0s.
              description: Its address stays taken. Run opencontrail gc in the monitor's container to see why.

  - name: a monitor that cannot be scraped, but not another job's target
    interval: 1m
    input_series:
      - {series: 'up{job="kube-system/opencontrail-cni", instance="silent"}', values: 0x10}
      - {series: 'up{job="kube-system/opencontrail-cni", instance="upgraded"}', values: 0 0 1x8}
      - {series: 'up{job="kubelet", instance="other"}', values: 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="OpenContrailMonitorDown", instance="silent", severity="warning"}', value: 1}
