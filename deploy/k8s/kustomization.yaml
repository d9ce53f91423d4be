# Yours to edit, and then: kubectl apply -k deploy/k8s
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: council
resources:
  - namespace.yaml
  - base
images:
  - name: localhost/council-mesh
    newName: localhost/council-mesh # Where you pushed the image.
    newTag: local
components:
  # - gateway
  # - ingress
  # - monitoring
