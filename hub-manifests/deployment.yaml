apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleet-hub
  namespace: fleet-system
  labels:
    app.kubernetes.io/name: fleet-hub
    app.kubernetes.io/part-of: fleet
spec:
  replicas: 2 # One leads and the other stands by.
  selector:
    matchLabels:
      app.kubernetes.io/name: fleet-hub
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fleet-hub
        app.kubernetes.io/part-of: fleet
    spec:
      serviceAccountName: fleet-hub
      securityContext:
        # No runAsUser: OpenShift assigns one and refuses any other. Elsewhere the image's user applies.
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: fleet-hub
      containers:
        - name: hub
          image: fleet-placement:0.2.0
          command: [fleetctl]
          args:
            - hub
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            # No memory limit: the caches grow with what is placed.
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleet-hub
  namespace: fleet-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fleet-hub
