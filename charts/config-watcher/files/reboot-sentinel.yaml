# The sentinel looks for /var/run/reboot-required on every Node. It has no API token, since whoever took over one Node
# could use that against the others. It reports by exiting once, with the boot ID as its termination message.
# It needs a `hostPath`, so its namespace must allow the Pod Security level `privileged`.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: config-watcher-reboot-required
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: config-watcher-reboot-required
  template:
    metadata:
      labels:
        app.kubernetes.io/name: config-watcher-reboot-required
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: sentinel
          image: docker.io/library/busybox:1.37
          command:
            - sh
            - -euc
            - |
              until [ -e "$SENTINEL_FILE" ]; do sleep 10; done
              current=$(cat "$BOOT_ID_FILE")
              echo "The node needs a reboot to end boot $current."
              # At every start, since the Pod's status keeps only the last message.
              echo "$current" > "$REPORT_FILE"
              # A second exit in one boot would be the start of a crash loop.
              [ "$(cat "$NOTE_FILE" 2>/dev/null)" != "$current" ] || exec sleep 2147483647
              echo "$current" > "$NOTE_FILE"
          env:
            - name: SENTINEL_FILE
              value: /host/run/reboot-required
            - name: BOOT_ID_FILE
              value: /proc/sys/kernel/random/boot_id
            - name: REPORT_FILE
              value: /dev/termination-log
            - name: NOTE_FILE
              value: /state/boot-id
          volumeMounts:
            - name: run
              mountPath: /host/run
              readOnly: true
            - name: state
              mountPath: /state
          resources:
            requests:
              cpu: 1m
              memory: 8Mi
            limits:
              cpu: 100m
              memory: 32Mi
          securityContext:
            # The container runtime's socket is in that folder too. Root could use it even through a read-only mount.
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
      volumes:
        # The whole folder, because a file that is not there yet cannot be mounted.
        - name: run
          hostPath:
            path: /var/run
            type: Directory
        - name: state
          emptyDir: {}
