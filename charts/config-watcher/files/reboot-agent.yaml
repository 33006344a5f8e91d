# The agent reboots the Node that it runs on. It runs only on a Node that the function has drained and approved.
# It needs `hostPID`, so its namespace must allow the Pod Security level `privileged`.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: config-watcher-node-reboot-agent
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: config-watcher-node-reboot-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: config-watcher-node-reboot-agent
    spec:
      nodeSelector:
        kubernetes.io/os: linux
        k8spatterns.io/reboot-approved: "true"
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: agent
          image: docker.io/library/busybox:1.37
          # The script has no defaults: it runs the command in `args`, on the files in `env`.
          command:
            - sh
            - -euc
            - |
              : "${1:?give the command in args}" "${BOOT_ID_FILE:?}" "${UPTIME_FILE:?}" "${NOTE_FILE:?}"
              current=$(cat "$BOOT_ID_FILE")
              # The note outlives the reboot, so the same Pod never asks in a second boot.
              [ -s "$NOTE_FILE" ] || { echo "$current" > "$NOTE_FILE"; sync "$NOTE_FILE"; }
              if [ "$(cat "$NOTE_FILE")" = "$current" ]; then
                # A recreated Pod has no note. This gives the function 10 minutes to withdraw its approval.
                until [ "$(cut -d. -f1 "$UPTIME_FILE")" -ge 600 ]; do
                  echo "Waiting until the node has been up for 10 minutes."
                  sleep 10
                done
                echo "Ending boot $current with: $*"
                "$@"
              else
                echo "The node has been rebooted."
              fi
              exec sleep 2147483647
            - agent
          # Signal 39 is SIGRTMIN+5, which asks systemd for an orderly reboot.
          args: [kill, "-39", "1"]
          env:
            - name: BOOT_ID_FILE
              value: /proc/sys/kernel/random/boot_id
            - name: UPTIME_FILE
              value: /proc/uptime
            - name: NOTE_FILE
              value: /state/boot-id
          volumeMounts:
            - name: state
              mountPath: /state
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              cpu: 100m
              memory: 32Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [KILL]
            seccompProfile:
              type: RuntimeDefault
            # A container runtime's default profile lets no signal out of the container.
            appArmorProfile:
              type: Unconfined
      volumes:
        - name: state
          emptyDir: {}
