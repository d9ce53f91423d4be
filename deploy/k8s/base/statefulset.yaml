apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: council
  labels:
    app.kubernetes.io/name: council
spec:
  serviceName: council-mesh
  replicas: 3
  podManagementPolicy: Parallel # No node needs another in order to start.
  minReadySeconds: 10 # Lets a restarted node rejoin before the next one stops.
  selector:
    matchLabels:
      app.kubernetes.io/name: council
  template:
    metadata:
      labels:
        app.kubernetes.io/name: council
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables that begin with COUNCIL_.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # Otherwise each start opens the 0600 files to the group.
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: council
      containers:
        - name: council
          image: localhost/council-mesh:local
          args: [serve]
          env:
            - name: COUNCIL_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: COUNCIL_DATA_DIR
              value: /data
            - name: COUNCIL_HTTP_ADDR
              value: ":3001"
            - name: COUNCIL_MESH_ADDR
              value: ":3002"
            - name: COUNCIL_SEEDS
              value: council-mesh
            - name: COUNCIL_NO_DISCOVER
              value: "1"
            - name: COUNCIL_CLUSTER_WIDE
              value: "1"
            - name: COUNCIL_AUTH
              value: keys
            - name: COUNCIL_LOG_FORMAT
              value: json
            - name: COUNCIL_COOKIE
              valueFrom:
                secretKeyRef:
                  name: council
                  key: cookie
            - name: COUNCIL_PREVIOUS_COOKIE # Only while the cookie is being changed.
              valueFrom:
                secretKeyRef:
                  name: council
                  key: previous-cookie
                  optional: true
            - name: COUNCIL_OPERATOR_KEY
              valueFrom:
                secretKeyRef:
                  name: council
                  key: operator-key
          ports:
            - name: http
              containerPort: 3001
            - name: mesh
              containerPort: 3002
          startupProbe: # Ten minutes, for a migration or an import.
            httpGet:
              path: /ready
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet:
              path: /ready
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: # Keeps answering until the Service has stopped sending requests here.
              sleep:
                seconds: 5
          resources: # docs/performance.md has the measurements.
            requests:
              cpu: 100m
              memory: 320Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 1Gi
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 5Gi
