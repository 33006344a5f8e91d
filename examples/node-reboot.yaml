# A workload that keeps serving while its Nodes are rebooted. Apply it, then ask for the reboots:
#
#   config-watcher reboot -l '!node-role.kubernetes.io/control-plane' --wait
#
# That really reboots the Nodes, if node-reboot is installed. The budget lets one of the four Pods go at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: storefront
spec:
  minAvailable: 3
  # Otherwise a crashing Pod would hold up the drain of its Node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app: storefront
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 4
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      # As process 1, httpd ignores SIGTERM.
      terminationGracePeriodSeconds: 1
      containers:
        - name: storefront
          image: docker.io/library/busybox:1.37
          command: [httpd, -f, -p, "8080", -h, /tmp]
          readinessProbe:
            tcpSocket:
              port: 8080
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
