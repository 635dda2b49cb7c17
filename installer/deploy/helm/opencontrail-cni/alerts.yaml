# A Prometheus rule file. The chart's PrometheusRule holds the same groups.
groups:
  - name: opencontrail-cni
    rules:
      - alert: OpenContrailAgentDown
        expr: opencontrail_agent_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The vRouter agent on {{ $labels.instance }} does not answer.
          description: New pods get no network, and running pods are hurt too. Check that the agent runs.

      - alert: OpenContrailControlNodeDown
        expr: opencontrail_control_node_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The vRouter agent on {{ $labels.instance }} has no control node.
          description: New pods get no network. Check the control nodes, and the node's way to them.

      # A failure that the kubelet's next try cures leaves the window before this fires.
      - alert: OpenContrailAddsFailing
        expr: sum without (code) (rate(opencontrail_calls_total{verb="ADD", code!="0"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Pods on {{ $labels.instance }} keep failing to get a network.
          description: The monitor's log has each failure and its reason.

      # One slow ADD, or one burst of them, leaves the window before this fires.
      - alert: OpenContrailAddsSlow
        expr: histogram_quantile(0.5, rate(opencontrail_call_duration_seconds_bucket{verb="ADD"}[10m])) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Most pods on {{ $labels.instance }} wait more than 5 s for their network.
          description: The monitor's log says what each slow ADD is waiting for.

      # An agent that is down has its own alert.
      - alert: OpenContrailPortsNotRepaired
        expr: >-
          sum without (state) (opencontrail_ports{state=~"missing|inactive|damaged"}) > 0
          unless opencontrail_agent_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Ports on {{ $labels.instance }} that the monitor cannot repair: {{ $value }}."
          description: Run opencontrail ports in the monitor's container to see which pods, and why.

      - alert: OpenContrailPendingDeletesOld
        expr: opencontrail_oldest_pending_delete_seconds > 1800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A delete on {{ $labels.instance }} has been pending for {{ $value | humanizeDuration }}.
          description: Its address stays taken. Run opencontrail gc in the monitor's container to see why.

      # The other alerts are silent while this one holds.
      - alert: OpenContrailMonitorDown
        expr: up{job=~".*opencontrail.*"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Prometheus cannot scrape the monitor on {{ $labels.instance }}.
          description: Check that its pod runs, and that it listens on the node's address.
