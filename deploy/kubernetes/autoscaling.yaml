apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 0
  # Keep this within the database's connections: see docs/scaling.md.
  maxReplicaCount: 8
  pollingInterval: 15
  cooldownPeriod: 300
  triggers:
    - type: postgresql
      metadata:
        # KEDA connects from its own namespace, so the URL needs the full host name: see docs/deploy.md.
        connectionFromEnv: PIXSIEVE_DATABASE_URL
        # The metric pixsieve_backlog_items.
        query: >-
          SELECT COALESCE(SUM(total - flagged - clear - skipped - failed - "read"), 0)::bigint
          FROM jobs WHERE state = 'running' AND pool = 'cluster'
        targetQueryValue: "20000"
