apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No replicas here: autoscaling.yaml sets them.
  selector:
    matchLabels: {app: pixsieve-worker}
  template:
    metadata:
      labels: {app: pixsieve-worker}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: pixsieve
          # It starts a process for each CPU of its limit.
          args: [worker, --listen, "0.0.0.0:9100"]
          # RuntimeDefault keeps Chromium's sandbox from starting, and the worker then has no browser. Uncomment
          # these lines, or name a profile that allows clone, unshare, setns and chroot: docs/browser.md.
          # securityContext:
          #   seccompProfile: {type: Unconfined}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
          ports:
            - {name: http, containerPort: 9100}
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {cpu: "2", memory: 3Gi}
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
      volumes:
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
