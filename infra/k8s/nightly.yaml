# Kubernetes' own CronJob, because KubeRay's RayCronJob starts a run for every missed night, all at once.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: wordsight
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600  # a night that is missed by more than this is skipped
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 75600  # an hour more than the RayJob's
      template:
        spec:
          serviceAccountName: wordsight-scheduler
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: start-run
              image: kubectl
              command: [sh, /scripts/start-run.sh]
              env:
                - {name: HOME, value: /tmp}  # for kubectl's cache
              volumeMounts:
                - {name: scripts, mountPath: /scripts}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {cpu: 500m, memory: 256Mi}
          volumes:
            - name: scripts
              configMap:
                name: wordsight-scheduler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wordsight-scheduler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wordsight-scheduler
rules:
  - apiGroups: [ray.io]
    resources: [rayjobs]
    verbs: [get, list, watch, create]
  - apiGroups: [ray.io]
    resources: [rayjobs]
    resourceNames: [wordsight-run]
    verbs: [patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wordsight-scheduler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wordsight-scheduler
subjects:
  - kind: ServiceAccount
    name: wordsight-scheduler
