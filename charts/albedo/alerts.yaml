# A Prometheus rule file. The chart replaces the job matcher with the release's own job and namespace.
groups:
  - name: albedo
    rules:
      - alert: AlbedoHasNoLeader
        expr: absent(leader_election_master_status{job="albedo"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica is leading, so targets no longer follow their pods.
          description: Check that the pods are ready, and who holds the Lease.
      - alert: AlbedoAccessDenied
        expr: sum by (operation) (increase(aws_api_call_permission_errors_total{job="albedo", operation!="GetResources", operation!="ListTagsForCertificate"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: IAM denies calls that Albedo needs.
          description: "{{ $labels.operation }} is denied. Compare the role's policy with iam-policy.json."
      - alert: AlbedoIngressDegraded
        expr: max(albedo_ingresses{job="albedo", state="Degraded"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: An Ingress has failing targets, or a change that AWS refuses.
          description: "{{ $value }} Ingresses are Degraded. kubectl describe ingress gives the reason."
      - alert: AlbedoIngressNotApplied
        expr: max by (state) (albedo_ingresses{job="albedo", state=~"Invalid|Held|Progressing"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A change to an Ingress has not taken effect.
          description: "{{ $value }} Ingresses are {{ $labels.state }}. kubectl describe ingress gives the reason."
      - alert: AlbedoCertificateExpiring
        expr: min by (arn, domain) (albedo_certificate_remaining_seconds{job="albedo"}) < 14 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A certificate on a listener has under 14 days left, or has expired.
          description: "The certificate for {{ $labels.domain }} has {{ $value | humanizeDuration }} left. albedo status shows the groups that use {{ $labels.arn }}."
      - alert: AlbedoTargetsBehind
        expr: max(albedo_queue_oldest_seconds{job="albedo", name="targets"}) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Changes to pods and nodes wait over a minute to reach their target groups.
          description: Look for throttling, and for a leader that is short of CPU.
      - alert: AlbedoThrottled
        expr: >-
          sum(rate(aws_api_call_throttled_errors_total{job="albedo"}[10m]))
          / sum(rate(aws_api_requests_total{job="albedo"}[10m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: AWS throttles over a tenth of Albedo's calls.
          description: Other clients share the account's limits. Lower awsApiThrottle, or raise driftInterval.
      - alert: AlbedoOrphans
        expr: max(albedo_orphans{job="albedo"}) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Albedo's resources in AWS have outlived the objects that asked for them.
          description: "{{ $value }} groups are orphaned, and may still be billed. The leader's log names them."
  # The chart leaves this group out while Gateways are off.
  - name: albedo-gateways
    rules:
      - alert: AlbedoGatewayDegraded
        expr: max by (kind) (albedo_gateway_objects{job="albedo", state="Degraded"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A route has failing targets, or AWS refuses a change to a Gateway, a ListenerSet or a route.
          description: "{{ $value }} objects of the kind {{ $labels.kind }} are Degraded. kubectl describe gives the reason."
      - alert: AlbedoGatewayNotApplied
        expr: max by (kind, state) (albedo_gateway_objects{job="albedo", state=~"Invalid|Held|Progressing"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A change to a Gateway, a ListenerSet or a route has not taken effect.
          description: "{{ $value }} objects of the kind {{ $labels.kind }} are {{ $labels.state }}. kubectl describe gives the reason."
