apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  replicas: 1
  selector:
    matchLabels: {app: pixsieve-serve}
  template:
    metadata:
      labels: {app: pixsieve-serve}
    spec:
      containers:
        - name: pixsieve
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 15
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: serve
spec:
  selector: {app: pixsieve-serve}
  ports:
    - {name: http, port: 8000, targetPort: http}
