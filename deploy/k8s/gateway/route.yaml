apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
spec:
  parentRefs: # Your Gateway, and its listener that ends TLS. Keys must not travel over plain HTTP.
    - name: gateway
      namespace: gateway
      sectionName: https
  hostnames: [council.example.com]
  rules:
    # Agents and programs, which any pod serves.
    - matches:
        - path: { type: PathPrefix, value: /mcp }
        - path: { type: PathPrefix, value: /api }
      backendRefs:
        - name: council
          port: 3001
      timeouts:
        request: 0s # No limit: a call may wait 50 s for messages, and the event stream never ends.
    # Browsers: the pages, and the calls that those pages make.
    - matches:
        - path: { type: PathPrefix, value: / }
        - path: { type: PathPrefix, value: /api }
          headers:
            - name: Sec-Fetch-Site
              value: same-origin
      backendRefs:
        - name: council-dashboard
          port: 3001
      timeouts:
        request: 0s
