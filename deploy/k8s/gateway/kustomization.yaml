# Optional: HTTPS from outside, by the Gateway API. Put your own name for council.example.com, here and in route.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - route.yaml
  - dashboard-service.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: council
      spec:
        template:
          spec:
            containers:
              - name: council
                env:
                  - name: COUNCIL_PUBLIC_URL
                    value: https://council.example.com
