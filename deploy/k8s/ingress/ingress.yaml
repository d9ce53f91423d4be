apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off" # For the event stream.
    nginx.ingress.kubernetes.io/proxy-read-timeout: "90" # Longer than a wait of 50 s.
    nginx.ingress.kubernetes.io/proxy-body-size: 3m # Above the node's own limit, whose error is clearer.
    nginx.ingress.kubernetes.io/affinity: cookie # For browsers only: a sign-in is kept by one node.
    nginx.ingress.kubernetes.io/affinity-mode: persistent
spec:
  ingressClassName: nginx
  tls:
    - hosts: [council.example.com]
      secretName: council-tls
  rules:
    - host: council.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: council
                port:
                  name: http
