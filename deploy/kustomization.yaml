# The service and the gateway, over a PostgreSQL that you provide. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: folderd
labels:
  - pairs:
      app.kubernetes.io/name: folderd
    includeSelectors: false
resources:
  - namespace.yaml
  - service.yaml
  - gateway.yaml
  - network.yaml
images:
  - name: folderd # add newName, for the registry to which you pushed it
    newTag: dev
