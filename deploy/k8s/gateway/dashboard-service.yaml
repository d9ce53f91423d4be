# A sign-in is kept by the node that took it, and a standard HTTPRoute has no stickiness. So browsers get one pod.
apiVersion: v1
kind: Service
metadata:
  name: council-dashboard
  labels:
    app.kubernetes.io/name: council
    app.kubernetes.io/component: dashboard
spec:
  selector:
    app.kubernetes.io/name: council
    statefulset.kubernetes.io/pod-name: council-0
  ports:
    - name: http
      port: 3001
      targetPort: http
