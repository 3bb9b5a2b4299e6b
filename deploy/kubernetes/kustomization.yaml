# It needs a Secret named pixsieve, and KEDA: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pixsieve
resources:
  - scheduler.yaml
  - worker.yaml
  - serve.yaml
  - autoscaling.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
  # - {path: uploads.yaml, target: {kind: Deployment, name: scheduler|worker}}
images:
  - name: pixsieve
    newName: registry.example/pixsieve
    newTag: 0.1.0
