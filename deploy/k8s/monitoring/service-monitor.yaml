apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: council
      app.kubernetes.io/component: clients
  endpoints:
    - port: http
      path: /metrics
      interval: 30s
      authorization:
        credentials:
          name: council-metrics
          key: key
