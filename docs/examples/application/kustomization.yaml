namespace: store
resources: [application.yaml]
configMapGenerator:
  - name: settings
    literals: [GREETING=hello]
    options:
      annotations: {fleetctl.dev/wave: "-1"}
images:
  - {name: store, newName: sandbox/web, newTag: "1"}
