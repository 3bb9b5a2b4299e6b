# Mounts the claim named uploads, so that a folder in it can be watched: docs/hosting.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: pixsieve
          volumeMounts:
            - {name: uploads, mountPath: /srv/uploads, readOnly: true}
      volumes:
        - name: uploads
          persistentVolumeClaim: {claimName: uploads, readOnly: true}
