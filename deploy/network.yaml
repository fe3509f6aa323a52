# Once a policy selects a pod, only what some policy lists gets in or out. An OIDC issuer, a trace
# collector or an extension needs an egress rule of your own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: folderd
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: folderd}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {folderd/client: "true"}
      ports: [{port: http}]
    - from:
        - namespaceSelector:
            matchLabels: {folderd/metrics: "true"}
      ports: [{port: metrics}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: folderd-service
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: folderd, app.kubernetes.io/component: service}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: folderd, app.kubernetes.io/component: gateway}
      ports: [{port: http}]
  egress:
    - ports: [{port: 5432}] # add "to", with the address of your PostgreSQL
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: folderd-gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: folderd, app.kubernetes.io/component: gateway}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: folderd, app.kubernetes.io/component: service}
      ports: [{port: 8080}]
