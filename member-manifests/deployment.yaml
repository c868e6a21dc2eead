apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleet-member
  namespace: fleet-system
  labels:
    app.kubernetes.io/name: fleet-member
    app.kubernetes.io/part-of: fleet
spec:
  replicas: 2 # One leads and the other stands by.
  selector:
    matchLabels:
      app.kubernetes.io/name: fleet-member
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fleet-member
        app.kubernetes.io/part-of: fleet
    spec:
      serviceAccountName: fleet-member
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
              app.kubernetes.io/name: fleet-member
      containers:
        - name: member
          image: fleet-placement:0.2.0
          command: [fleetctl]
          args:
            - member
            - --name=$(MEMBER_NAME)
            - --hub-kubeconfig=/etc/fleet/hub/kubeconfig
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
          env:
            - name: MEMBER_NAME
              valueFrom:
                secretKeyRef: {name: fleet-hub-kubeconfig, key: name}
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
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: hub-kubeconfig, mountPath: /etc/fleet/hub, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        # You create this Secret: `name` is the MemberCluster's name, and `kubeconfig` reaches the hub as its identity.
        - name: hub-kubeconfig
          secret:
            secretName: fleet-hub-kubeconfig
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fleet-member
  namespace: fleet-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fleet-member
