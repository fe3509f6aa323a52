apiVersion: apps/v1
kind: Deployment
metadata:
  name: folderd-service
spec:
  # No replicas: the autoscaler owns that number.
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: folderd
      app.kubernetes.io/component: service
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set FOLDERD_ variables
      terminationGracePeriodSeconds: 45 # the drain delay, 30 s for calls in flight, 5 s for traces
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: service
          image: folderd
          args: [serve]
          env:
            - {name: FOLDERD_DATABASE_FILE, value: /run/secrets/folderd/url}
            - {name: FOLDERD_PUBLIC_URL, value: ""} # where browsers reach this service, for the links to proposals
            - {name: FOLDERD_LISTEN, value: ":8080"}
            - {name: FOLDERD_METRICS_LISTEN, value: ":9090"}
            - {name: FOLDERD_DRAIN_DELAY, value: 5s}
            - {name: FOLDERD_MAX_CONNECTION_AGE, value: 5m}
            - {name: GOMEMLIMIT, value: 1840MiB} # a tenth below the limit, since Go does not count all memory
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          startupProbe: # it listens only once the database is migrated
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: secret, mountPath: /run/secrets/folderd, readOnly: true}
      volumes:
        - name: secret
          secret:
            secretName: folderd-database
            defaultMode: 0440
---
apiVersion: v1
kind: Service
metadata:
  name: folderd-service
spec:
  selector:
    app.kubernetes.io/name: folderd
    app.kubernetes.io/component: service
  ports:
    - {name: http, port: 8080, targetPort: http, appProtocol: kubernetes.io/h2c} # so that a proxy passes gRPC on
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: folderd-service
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or a database outage would block every node drain
  selector:
    matchLabels:
      app.kubernetes.io/name: folderd
      app.kubernetes.io/component: service
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: folderd-service
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: folderd-service}
  minReplicas: 2
  maxReplicas: 5 # with one more in a rollout, 16 connections each fit PostgreSQL's default of 100
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 75}
