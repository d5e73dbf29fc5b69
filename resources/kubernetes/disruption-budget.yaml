apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hudi-connect
spec:
  maxUnavailable: 1
  # In an outage no replica is ready, which would otherwise block every drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hudi-connect
