apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: wordsight
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  jobTemplate:
    entrypoint: wordsight run --set engine.gpus=2 --set engine.wait_seconds=600
    # A RayCronJob has no concurrency policy. Runs cannot overlap because each is ended, with no retry, before
    # the next is due. Keep this under the schedule's period; a run that is cut off resumes the next night.
    activeDeadlineSeconds: 72000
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
