apiVersion: v1
kind: Namespace
metadata:
  name: council
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
