# Optional, for the Prometheus Operator. It needs a Secret named `council-metrics`, with the key `key`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service-monitor.yaml
