apiVersion: apps/v1
kind: Deployment
metadata:
  name: folderd-gateway
spec:
  # No replicas: the autoscaler owns that number.
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: folderd
      app.kubernetes.io/component: gateway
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
        - name: gateway
          image: folderd
          args: [gateway]
          env:
            - {name: FOLDERD_URL, value: "http://folderd-service:8080"}
            - {name: FOLDERD_TOKEN_FILE, value: /run/secrets/folderd/token}
            - {name: FOLDERD_LISTEN, value: ":8080"}
            - {name: FOLDERD_METRICS_LISTEN, value: ":9090"}
            - {name: FOLDERD_DRAIN_DELAY, value: 5s}
            - {name: FOLDERD_MAX_CONNECTION_AGE, value: 5m}
            - {name: GOMEMLIMIT, value: 920MiB} # a tenth below the limit, since Go does not count all memory
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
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
            secretName: folderd-delegate
            defaultMode: 0440
---
apiVersion: v1
kind: Service
metadata:
  name: folderd-gateway
spec:
  selector:
    app.kubernetes.io/name: folderd
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: folderd-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or a database outage would block every node drain
  selector:
    matchLabels:
      app.kubernetes.io/name: folderd
      app.kubernetes.io/component: gateway
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: folderd-gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: folderd-gateway}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 75}
