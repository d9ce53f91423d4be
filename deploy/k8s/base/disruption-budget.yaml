# A room takes no claims or edits while its node is down, so evictions take one node at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: council
