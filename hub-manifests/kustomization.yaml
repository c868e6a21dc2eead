apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../apis/crds
  - namespace.yaml
  - rbac.yaml
  - team-roles.yaml
  - deployment.yaml
  - validation.yaml
  - authors.yaml
  - guard-rails.yaml
  - no-workloads.yaml
