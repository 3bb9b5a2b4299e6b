apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 1
  selector:
    matchLabels: {app: pixsieve-scheduler}
  template:
    metadata:
      labels: {app: pixsieve-scheduler}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      initContainers:
        - name: migrate
          image: pixsieve
          args: [migrate]
          envFrom:
            - secretRef: {name: pixsieve}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
      containers:
        - name: pixsieve
          args: [scheduler, --listen, "0.0.0.0:9100"]
          ports:
            - {name: http, containerPort: 9100}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 4Gi}
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
