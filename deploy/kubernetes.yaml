# Workers behind a headless service, whose name then stands for all that are ready:
#
#   kubectl create secret generic pararuby-key --from-file ~/.config/pararuby/cluster.pem
#   kubectl apply -f deploy/kubernetes.yaml
#
# A client in the cluster mounts the same secret and sets PARARUBY_WORKERS=pararuby-workers.
apiVersion: v1
kind: Service
metadata:
  name: pararuby-workers
spec:
  clusterIP: None
  selector:
    app: pararuby-worker
  ports:
    - {name: grpc, port: 7117}
    - {name: metrics, port: 9117}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pararuby-worker
spec:
  replicas: 4
  selector:
    matchLabels:
      app: pararuby-worker
  template:
    metadata:
      labels:
        app: pararuby-worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7117
      containers:
        - name: worker
          # Built from deploy/Dockerfile, and tagged with the version of ParaRuby that the clients have.
          image: pararuby-worker:0.2.0
          imagePullPolicy: IfNotPresent
          ports:
            - {name: grpc, containerPort: 7117}
            - {name: metrics, containerPort: 9117}
          resources:
            limits:
              cpu: "8"
              memory: 32Gi
              # nvidia.com/gpu: 1
          # The kubelet's gRPC probe cannot present the key. Metrics are served once the worker is ready.
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: key, mountPath: /etc/pararuby, readOnly: true}
            - {name: kernels, mountPath: /tmp}
      volumes:
        - name: key
          # A key that every user may read, as by the default mode, is refused.
          secret: {secretName: pararuby-key, defaultMode: 0440}
        - name: kernels
          emptyDir: {}
