# Prometheus rules for the hub and the member agents. For the Prometheus operator, put `groups` under a
# PrometheusRule's `spec`.
groups:
  - name: fleet
    rules:
      - alert: FleetHubHasNoLeader
        expr: absent(leader_election_master_status{name="fleet-hub"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No hub replica holds the Lease. Members keep what they run, and no change reaches them.
      - alert: FleetMemberIsSilent
        expr: time() - fleet_member_last_heartbeat_timestamp_seconds > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.member }} has sent no heartbeat for five minutes. Read its agent's log."
      - alert: FleetPlacementIsNotReady
        expr: fleet_placement_ready == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The placement {{ $labels.placement }} is not Ready. The message of that condition says why."
      - alert: FleetRemovalIsHeld
        expr: fleet_placement_removal_held == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A change would remove much of {{ $labels.placement }}. Undo it, or run `fleetctl confirm`."
      - alert: FleetPlacementIsUnavailable
        expr: >-
          fleet_placement_clusters{state="available"} == 0
          and ignoring (state) fleet_placement_clusters{state="selected"} > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The placement {{ $labels.placement }} is available on none of its clusters."
      - alert: FleetWatchIsStale
        expr: time() - fleet_watch_last_contact_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot watch {{ $labels.resource }}. Its log says why."
      - alert: FleetReconcilesKeepFailing
        expr: rate(controller_runtime_reconcile_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.controller }} controller keeps failing. Its log names the object."
      - alert: FleetQueueIsBackedUp
        expr: histogram_quantile(0.9, rate(workqueue_queue_duration_seconds_bucket[5m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Keys wait over ten seconds in the queue {{ $labels.name }}."
      - alert: FleetRequestsKeepFailing
        expr: >-
          sum by (instance, host) (rate(rest_client_requests_total{code=~"<error>|401|429|5.."}[5m]))
          / sum by (instance, host) (rate(rest_client_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the requests from {{ $labels.instance }} to {{ $labels.host }} fail."
      - alert: FleetMemberFloodsTheHub
        expr: rate(fleet_watch_held_back_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} rewrites the status of {{ $labels.resource }} many times a second."
