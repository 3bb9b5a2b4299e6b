# Whoever reaches it can set off crawls. For a sender outside the cluster, make it a LoadBalancer, and name
# that sender in loadBalancerSourceRanges.
apiVersion: v1
kind: Service
metadata:
  name: syslog
spec:
  selector: {app: pixsieve-scheduler}
  ports:
    - {name: udp, port: 514, targetPort: 5514, protocol: UDP}
    - {name: tcp, port: 514, targetPort: 5514, protocol: TCP}
