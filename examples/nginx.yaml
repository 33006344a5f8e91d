# nginx, with its configuration in a mounted ConfigMap. docs/recipes.md reloads it in place, and checks a value first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nginx
  annotations:
    k8spatterns.io/restartConsumers: "true"
data:
  nginx.conf: |
    pid /tmp/nginx.pid;
    events {}
    http { server { listen 8080; return 200 Hello; } }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nginx
spec:
  replicas: 2
  selector:
    matchLabels:
      app: nginx
  template:
    metadata:
      labels:
        app: nginx
    spec:
      containers:
        - name: nginx
          image: docker.io/library/nginx:1.22
          command: [nginx, -c, /config/nginx.conf, -g, daemon off;]
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: { path: /, port: 8080 }
            timeoutSeconds: 10
          volumeMounts:
            - { name: config, mountPath: /config }
      volumes:
        - name: config
          configMap: { name: nginx }
