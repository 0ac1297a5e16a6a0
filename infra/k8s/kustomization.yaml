apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rayjob.yaml
  - nightly.yaml

# Point these at your own images.
images:
  - name: wordsight-cpu
    newName: wordsight
    newTag: cpu
  - name: wordsight-cuda
    newName: wordsight
    newTag: cuda
  # Any image with sh and a kubectl that is within one minor version of the cluster.
  - name: kubectl
    newName: alpine/kubectl
    newTag: 1.35.4

configMapGenerator:
  - name: wordsight
    literals:
      - WORDSIGHT_IMAGES=s3://my-bucket/uw/rgbd-dataset_eval.zip
      - WORDSIGHT_DESCRIPTIONS=s3://my-bucket/uw/UW_document_per_instance_english.conf
      - WORDSIGHT_STORE=s3://my-bucket/store
  - name: wordsight-scheduler
    files:
      - start-run.sh

# Kustomize would not rewrite a hashed name inside a custom resource.
generatorOptions:
  disableNameSuffixHash: true
