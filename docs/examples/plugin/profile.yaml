apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: SchedulerProfile
metadata:
  name: thrifty
spec:
  plugins:
    - {name: Cheapest, weight: 3, args: {maxPrice: 2}}
    - {name: LeastFree}
  disabled: [NamespaceAffinity]
  reservationTTLSeconds: 900
