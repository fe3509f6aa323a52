apiVersion: v1
kind: Namespace
metadata:
  name: folderd
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # "enforce" looks only at pods. This looks at a Deployment's template too, when it is applied.
    pod-security.kubernetes.io/warn: restricted
