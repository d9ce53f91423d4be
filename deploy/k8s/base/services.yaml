# For clients. Any pod answers for the cluster, so it needs no stickiness.
apiVersion: v1
kind: Service
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
    app.kubernetes.io/component: clients
spec:
  selector:
    app.kubernetes.io/name: council
  ports:
    - name: http
      port: 3001
      targetPort: http
---
# The seed: one name that resolves to every pod, ready or not. It also gives each pod a name of its own.
apiVersion: v1
kind: Service
metadata:
  name: council-mesh
  labels:
    app.kubernetes.io/name: council
    app.kubernetes.io/component: mesh
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: council
  ports:
    - name: mesh
      port: 3002
      targetPort: mesh
