# Save as .github/workflows/fleet.yaml. The manifests are in manifests/, and `shop` is the placement to wait for.
name: fleet
on:
  pull_request:
  push:
    branches: [main]
concurrency: fleet-${{ github.ref }}
permissions:
  contents: read
env:
  KUBECONFIG: /tmp/hub.kubeconfig
jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$SOURCE"
        env:
          SOURCE: ${{ vars.FLEET_SOURCE }} # git+URL of Fleet's repository, with @ and a commit
      - run: fleetctl validate -R -f manifests
      - run: printenv CONFIG > "$KUBECONFIG"
        env:
          CONFIG: ${{ secrets.HUB_READER_KUBECONFIG }}
      - run: fleetctl plan -R -f manifests -o markdown >> "$GITHUB_STEP_SUMMARY"
  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$SOURCE"
        env:
          SOURCE: ${{ vars.FLEET_SOURCE }}
      - run: printenv CONFIG > "$KUBECONFIG"
        env:
          CONFIG: ${{ secrets.HUB_WRITER_KUBECONFIG }}
      - run: kubectl apply -R -f manifests
      - run: fleetctl wait shop --timeout 10m
