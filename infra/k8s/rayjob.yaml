# The pattern for a run. It stays suspended, so it has no pods; start-run.sh starts a copy of it.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: wordsight
spec:
  suspend: true
  entrypoint: wordsight run --set engine.gpus=2 --set engine.wait_seconds=600
  # KubeRay submits the entrypoint only once every pod is ready, so engine.wait_seconds cannot limit the wait for GPUs.
  preRunningDeadlineSeconds: 1800
  activeDeadlineSeconds: 72000  # a run that is cut off resumes the next night
  backoffLimit: 0
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # its cores are for the driver and for embedded Beam
      template:
        spec:
          securityContext: &unprivileged
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: ray-head
              image: wordsight-cpu
              envFrom: &settings
                - configMapRef:
                    name: wordsight
                - secretRef:
                    name: wordsight-storage
              securityContext: &confined
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: *unprivileged
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: wordsight-cuda
                envFrom: *settings
                securityContext: *confined
                resources:
                  requests: {cpu: "8", memory: 16Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "8", memory: 16Gi, nvidia.com/gpu: 1}
  # KubeRay's own submitter has no security context, so a restricted namespace would refuse it.
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: *unprivileged
      containers:
        - name: ray-job-submitter
          image: wordsight-cpu
          securityContext: *confined
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
