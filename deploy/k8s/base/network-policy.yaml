# Only the nodes reach the mesh port. Anyone reaches HTTP, where a key is needed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: council
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 3001
    - ports:
        - port: 3002
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: council
