# The cluster, with a syslog port on the scheduler for a resolver's or a proxy's log: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pixsieve
resources:
  - ../kubernetes
  - syslog.yaml
patches:
  - target: {kind: Deployment, name: scheduler}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--watch=syslog://0.0.0.0:5514"}
  # A new site should not wait for a worker to start.
  - target: {kind: ScaledObject}
    patch: |-
      - {op: replace, path: /spec/minReplicaCount, value: 1}
