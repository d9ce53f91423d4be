# Three nodes. They wait for a Secret named `council`, with the keys `cookie` and `operator-key`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - services.yaml
  - disruption-budget.yaml
  - network-policy.yaml
