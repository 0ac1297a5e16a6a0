# Starts a copy of the suspended RayJob `wordsight`, and ends as that copy does.
# Every copy has the same name, so Kubernetes itself refuses a second one.
set -eu
run=wordsight-run

field() {
    kubectl get rayjob "$1" --output "jsonpath={$2}"
}

spec=$(field wordsight .spec)
uid=$(field wordsight .metadata.uid)

# In the foreground, this returns only when the last run's pods have gone.
kubectl delete rayjob $run --ignore-not-found --cascade=foreground

# The pattern was validated when it was applied. It owns the copy, so that deleting it ends a run too.
kubectl create --validate=false --filename - <<END
{
  "apiVersion": "ray.io/v1",
  "kind": "RayJob",
  "metadata": {
    "name": "$run",
    "ownerReferences": [{"apiVersion": "ray.io/v1", "kind": "RayJob", "name": "wordsight", "uid": "$uid"}]
  },
  "spec": $spec
}
END
kubectl patch rayjob $run --type merge --patch '{"spec": {"suspend": false}}'

# A RayJob that KubeRay refuses or never sees has no start time.
kubectl wait rayjob $run --for 'jsonpath={.status.startTime}' --timeout 5m
kubectl wait rayjob $run --for 'jsonpath={.status.endTime}' --timeout 24h
echo "$(field $run .status.jobDeploymentStatus): $(field $run .status.message)"
test "$(field $run .status.jobStatus)" = SUCCEEDED
