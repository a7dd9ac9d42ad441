# One campaign in four shards. See docs/fuzzing.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: upsim-campaigns
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: upsim-fuzz
spec:
  completionMode: Indexed
  # Keep both equal to the N of --shard I/N below.
  completions: 4
  parallelism: 4
  # A shard that is started again resumes, and one that fails stops no other.
  backoffLimitPerIndex: 5
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
    # A finding, or an inconclusive run, would only come again.
    - action: FailIndex
      onExitCodes: {containerName: upsim, operator: In, values: [1, 3]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # On OpenShift, leave out fsGroup: the namespace assigns one.
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: upsim
        # Use a tag that never moves: shards of different builds cannot be merged.
        image: example.com/upsim:1
        args:
        - fuzz
        - --seed=1
        - --for=8h
        - --workers=2
        - --shard=$(INDEX)/4
        - --out=/campaigns/shard-$(INDEX)
        env:
        - name: INDEX
          valueFrom:
            fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
        resources:
          requests: {cpu: "2", memory: 1Gi}
          # Each worker is stopped at 1 GiB.
          limits: {memory: 3Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: campaigns, mountPath: /campaigns}
      volumes:
      - name: campaigns
        persistentVolumeClaim: {claimName: upsim-campaigns}
