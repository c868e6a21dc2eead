apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - appliedwork-crd.yaml
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - protection.yaml
