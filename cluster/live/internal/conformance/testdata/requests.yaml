# What the state machine builds its requests from. Each kind has a valid object, and
# values to put at paths in it: some valid, some not, and null to remove what is there.
# "pod" is where the kind has a pod spec. SCOPE stands for the namespace of a test case.
metadata:
  metadata.labels: [null, {app: web}, {app: web, tier: Front_1}, {"bad key": x}, {app: "bad value"}]
  metadata.annotations: [null, {note: one}, {example.com/Note: two}, {"bad key": x}]
  metadata.finalizers: [null, [example.com/hold], [example.com/hold, example.com/other], [unqualified], [orphan, foregroundDeletion]]
  metadata.ownerReferences: [null, [{apiVersion: v1, kind: ConfigMap, name: o, uid: "1", controller: true}], [{kind: ConfigMap, name: o}]]
  metadata.generation: [7]
  metadata.uid: [null, someone-else]
  metadata.resourceVersion: [null, "1"]
  metadata.creationTimestamp: ["2001-01-01T00:00:00Z"]
  unknownField: [1]

pod:
  containers: [null, [{name: main, image: "web:2"}, {name: proxy, image: proxy, ports: [{name: http, containerPort: 81}]}], [{name: a, image: a}, {name: a, image: a}]]
  initContainers: [null, [{name: init, image: "init:latest"}], [{name: main, image: init}], [{name: side, image: side, restartPolicy: Always}]]
  containers.0.name: [Main, other]
  containers.0.image: [null, "web:2", "web:latest", web, "host:5000/web", "web@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "${IMAGE}", " web"]
  containers.0.imagePullPolicy: [null, Never, Sometimes]
  containers.0.ports:
    - null
    - [{name: http, containerPort: 80}, {name: dns, containerPort: 53, protocol: UDP}]
    - [{name: http, containerPort: 80}, {name: http, containerPort: 81}]
    - [{containerPort: 80}, {containerPort: 80}]
    - [{containerPort: 80, hostPort: 80}]
    - [{containerPort: 80, hostPort: 8080}]
    - [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]
    - [{name: far-too-long-for-a-port, containerPort: 80}]
    - [{containerPort: 70000}]
    - [{name: http}]
    - [{containerPort: 80, protocol: tcp}]
  containers.0.env: [null, [{name: A, value: b}], [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], [{value: b}], [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], [{name: A, valueFrom: {}}], [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nothing}}}], [{name: A, valueFrom: {secretKeyRef: {name: s}}}], [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}], [{name: "A=B"}]]
  containers.0.resources: [null, {requests: {cpu: "0.5"}}, {limits: {cpu: 1, memory: 1Gi}}, {requests: {cpu: 2}, limits: {cpu: 1}}, {requests: {cpu: "0.0001"}}, {requests: {memory: "-1"}}, {requests: {cpu: lots}}, {requests: {gpu: 1}}, {requests: {example.com/gpu: 1}}, {limits: {example.com/gpu: 1}}]
  containers.0.volumeMounts: [null, [{name: data, mountPath: /data}], [{name: missing, mountPath: /data}], [{name: data}], [{name: data, mountPath: /a}, {name: data, mountPath: /a}], [{name: data, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}], [{name: data, mountPath: /data, subPath: ../up}]]
  containers.0.readinessProbe: [null, {httpGet: {port: http}}, {tcpSocket: {port: 80}, successThreshold: 2}, {grpc: {port: 80}}, {}, {httpGet: {port: 0}}, {exec: {}}, {httpGet: {port: 80, scheme: FTP}}]
  containers.0.livenessProbe: [null, {exec: {command: [ok]}}, {exec: {command: [ok]}, successThreshold: 2}, {exec: {command: [ok]}, tcpSocket: {port: 80}}, {exec: {command: [ok]}, periodSeconds: -1}]
  containers.0.lifecycle: [{preStop: {httpGet: {port: 80}}}, {preStop: {}}]
  containers.0.securityContext: [{privileged: true}, {privileged: true, allowPrivilegeEscalation: false}, {runAsUser: -1}]
  containers.0.terminationMessagePolicy: [FallbackToLogsOnError, Shout]
  volumes:
    - null
    - [{name: data, secret: {secretName: s}}, {name: config, configMap: {name: c}}, {name: host, hostPath: {path: /}}]
    - [{name: data, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}]}}]
    - [{name: data, persistentVolumeClaim: {claimName: a}}]
    - [{name: data}, {name: data}]
    - [{name: data, secret: {}}]
    - [{name: data, emptyDir: {}, hostPath: {path: /}}]
    - [{name: Data}]
  hostNetwork: [true, false]
  restartPolicy: [null, Never, OnFailure, Always, Sometimes]
  dnsPolicy: [null, Default, None, Other]
  serviceAccountName: [null, a, default, Bad_Name]
  serviceAccount: [null, a]
  automountServiceAccountToken: [false]
  priorityClassName: [null, system-node-critical, a-SCOPE]
  priority: [0, 5]
  terminationGracePeriodSeconds: [null, 0, 5]
  activeDeadlineSeconds: [null, 0, 60, 30]
  nodeSelector: [null, {zone: a}, {"bad key": a}]
  nodeName: [null, n1]
  schedulingGates: [null, [{name: example.com/wait}]]
  tolerations: [null, [{operator: Exists}], [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}], [{key: a, value: b}], [{value: b}], [{key: a, operator: Exists, value: b}], [{key: a, operator: Exists, effect: NoSchedule, tolerationSeconds: 5}], [{key: a, effect: Never}]]
  affinity:
    - null
    - {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [app]}]}}
    - {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}}]}}
    - {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, podAffinityTerm: {topologyKey: zone}}]}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}
  topologySpreadConstraints: [null, [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}], [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule}], [{maxSkew: 1, topologyKey: zone}]]

kinds:
- weight: 6
  pod: spec
  object:
    apiVersion: v1
    kind: Pod
    metadata: {labels: {app: web}}
    spec: &pod
      containers: [{name: main, image: "web:1", ports: [{name: http, containerPort: 80}]}]
      volumes: [{name: data}]
  edits:
    spec.nodeName: [n1]
  status:
    status: [{phase: Running, conditions: [{type: Ready, status: "True"}]}, {phase: Running, conditions: [{type: Ready, status: "True"}], podIP: 10.128.0.1}, {phase: Running, conditions: [{type: Ready, status: "False"}]}, {phase: Succeeded}, {phase: Pending, nominatedNodeName: n2}]
- weight: 3
  object:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
  edits:
    spec.minAvailable: [null, 2, 50%, 150%, -1, many]
    spec.maxUnavailable: [null, 1]
    spec.selector: [null, {}, {matchExpressions: [{key: app, operator: In}]}]
    spec.unhealthyPodEvictionPolicy: [AlwaysAllow, IfHealthyBudget, Never]
  status:
    status: [{observedGeneration: 9, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}, {observedGeneration: 9, disruptionsAllowed: 2, currentHealthy: 2}, {observedGeneration: 1, currentHealthy: 1, desiredHealthy: 2}, {disruptionsAllowed: -1}]
- weight: 3
  pod: spec.template.spec
  object:
    apiVersion: apps/v1
    kind: Deployment
    spec: &workload
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web, tier: front}}, spec: *pod}
  edits:
    <<: &workloadEdits
      spec.selector: [null, {}, {matchLabels: {tier: front}}, {matchLabels: {app: other}}]
      spec.template.metadata.annotations: [{restarted: now}]
      spec.minReadySeconds: [10, 700, -1]
    spec.replicas: &replicas [null, 0, 3, -1, three]
    spec.strategy: [null, {type: Recreate}, {rollingUpdate: {maxSurge: 0}}, {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}, {rollingUpdate: {maxUnavailable: 200%}}, {type: Other}]
    spec.strategy.type: [Recreate]
    spec.paused: [true]
  status: &counts
    status: [{replicas: 2, readyReplicas: 1, availableReplicas: 1, observedGeneration: 1}, {replicas: 1, readyReplicas: 2}, {replicas: -1}, {replicas: 2, availableReplicas: 1}, {}]
- pod: spec.template.spec
  object: {apiVersion: apps/v1, kind: ReplicaSet, spec: *workload}
  edits: {<<: *workloadEdits, spec.replicas: *replicas}
  status: *counts
- weight: 2
  pod: spec.template.spec
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: *workload}
  edits:
    <<: *workloadEdits
    spec.updateStrategy: [null, {type: OnDelete}, {rollingUpdate: {maxSurge: 1}}, {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, {rollingUpdate: {maxUnavailable: 0}}, {rollingUpdate: {maxUnavailable: 10%}}]
  status:
    status: [{desiredNumberScheduled: 2, numberReady: 1}, {numberReady: -1}]
- weight: 2
  pod: spec.template.spec
  object: {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
  edits:
    <<: *workloadEdits
    spec.replicas: *replicas
    spec.serviceName: [web, Not_A_Name]
    spec.podManagementPolicy: [Parallel, Random]
    spec.updateStrategy: [null, {type: OnDelete}, {type: RollingUpdate}, {rollingUpdate: {partition: 1}}, {rollingUpdate: {partition: -1}}, {type: OnDelete, rollingUpdate: {}}, {rollingUpdate: {maxUnavailable: 2}}]
    spec.persistentVolumeClaimRetentionPolicy: [{whenDeleted: Delete}, {whenScaled: Burn}]
    spec.volumeClaimTemplates: [null, [{metadata: {name: missing}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], [{metadata: {name: data}, spec: {}}]]
  status: *counts
- weight: 2
  pod: spec.template.spec
  object:
    apiVersion: batch/v1
    kind: Job
    spec: &job
      template: {spec: {restartPolicy: Never, containers: [{name: main, image: "job:1"}], volumes: [{name: data}]}}
  edits:
    spec.parallelism: [2, -1]
    spec.completions: [null, 3]
    spec.backoffLimit: [0, -1]
    spec.suspend: [true, false]
    spec.manualSelector: [true]
    spec.selector: [null, {matchLabels: {app: web}}]
    spec.template.metadata: [{labels: {app: web}}]
  status:
    status: [{active: 1, startTime: "2026-01-01T00:00:00Z"}, {active: -1}]
- pod: spec.jobTemplate.spec.template.spec
  object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 * * * *", jobTemplate: {spec: *job}}}
  edits:
    spec.schedule: [null, "@daily", often]
    spec.concurrencyPolicy: [Forbid, Maybe]
- weight: 4
  object:
    apiVersion: v1
    kind: Service
    spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
  edits:
    spec.type: [null, ClusterIP, NodePort, LoadBalancer, ExternalName, Other]
    spec.externalName: [example.com]
    spec.clusterIP: [null, None, 10.96.0.10, nonsense]
    spec.selector: [null, {app: other}]
    spec.sessionAffinity: [null, ClientIP, Sticky]
    spec.externalTrafficPolicy: [null, Local]
    spec.internalTrafficPolicy: [Local]
    spec.ports: [null, [{port: 80, targetPort: http}], [{name: http, port: 80}, {name: dns, port: 53, protocol: UDP}], [{port: 80}, {port: 81}], [{name: a, port: 80}, {name: b, port: 80}], [{name: http, port: 80, nodePort: 30080}], [{name: http, port: 80, nodePort: 80}], [{port: 0}], [{port: 80, targetPort: Not_A_Port}]]
    spec: [{type: ExternalName, externalName: example.com}, {clusterIP: None}, {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}]
  status:
    status: [{conditions: []}]
- weight: 2
  object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
  edits:
    spec.accessModes: [null, [ReadWriteMany], [ReadWriteOncePod, ReadWriteOnce]]
    spec.resources.requests.storage: [null, 1Gi, 3Gi, "0"]
    spec.storageClassName: [null, "", a-SCOPE]
    spec.volumeName: [one, two]
  status:
    status: [{phase: Bound, capacity: {storage: 2Gi}}, {}]
- clusterScoped: true
  object:
    apiVersion: v1
    kind: PersistentVolume
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: one}}
  edits:
    spec.csi: [null, {driver: example.com, volumeHandle: two}]
    spec.capacity: [null, {storage: 2Gi}]
    spec.volumeMode: [Block]
    spec.nodeAffinity: [null, {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}]
  status:
    status: [{phase: Bound}, {phase: Available}]
- clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk}
  edits:
    provisioner: [null, example.com/other]
    parameters: [{type: fast}]
    volumeBindingMode: [WaitForFirstConsumer]
    allowVolumeExpansion: [true]
    metadata.annotations: [{storageclass.kubernetes.io/is-default-class: "true"}]
- clusterScoped: true
  object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 5}
  edits: {value: [6, 2000000000], globalDefault: [true, false], preemptionPolicy: [Never], description: [text]}
- clusterScoped: true
  object: {apiVersion: v1, kind: Node, status: {capacity: {cpu: "4"}}}
  edits:
    spec.unschedulable: [true, false]
    spec.providerID: [one, two]
    spec.taints: [null, [{key: a, effect: NoSchedule}], [{key: a}], [{key: a, effect: NoExecute}, {key: a, effect: NoExecute}]]
  status:
    status: [{capacity: {cpu: "2"}, conditions: [{type: Ready, status: "True"}]}]
- clusterScoped: true
  object: {apiVersion: v1, kind: Namespace}
  edits: {spec.finalizers: [null, [example.com/hold]]}
  status: {status.phase: [Active, Terminating]}
- object: {apiVersion: v1, kind: ConfigMap, data: {key: one}}
  edits: {data: [null, {key: two}, {"bad key": x}], binaryData: [{blob: YQ==}, {key: YQ==}], immutable: [true, false]}
- object: {apiVersion: v1, kind: Secret, data: {key: YQ==}}
  edits: {data: [null, {key: Yg==}, {key: "not base64"}], stringData: [{key: two}], type: [Opaque, kubernetes.io/tls, example.com/own], immutable: [true, false]}
- object: {apiVersion: v1, kind: ServiceAccount}
  edits: {imagePullSecrets: [null, [{name: pull}]], automountServiceAccountToken: [false], secrets: [[{name: s}]]}
- object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: 1}}
  edits: {revision: [2, -1], data: [{a: 2}]}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  edits: &ruleEdits {rules: [null, [{nonResourceURLs: [/metrics], verbs: [get]}], [{resources: [pods], verbs: [get]}]], rules.0.verbs: [null, [list]]}
- clusterScoped: true
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: *rules}
  edits: {<<: *ruleEdits, aggregationRule: [null, {}, {clusterRoleSelectors: [{matchLabels: {a: b}}]}]}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: &role {kind: ClusterRole, name: view}}
  edits: &bindingEdits
    roleRef.name: [null, edit]
    roleRef.kind: [Role, Job]
    subjects: [null, [{kind: User, name: ann}], [{kind: ServiceAccount, name: a}], [{kind: ServiceAccount, name: a, namespace: b}], [{kind: Robot, name: a}], [{kind: Group}]]
- clusterScoped: true
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *role}
  edits: *bindingEdits
- clusterScoped: true
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks: [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}}}]
  edits: {webhooks.0.sideEffects: [null, Some], webhooks.0.name: [short], webhooks.0.failurePolicy: [Ignore], webhooks.0.clientConfig: [{}], webhooks.0.timeoutSeconds: [5, 60]}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
  edits: {spec.egress: [null, [{ports: [{port: 53}]}]], spec.policyTypes: [[Egress]], spec.podSelector: [{matchLabels: {app: web}}]}
- object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: one}}
  edits: {spec.holderIdentity: [null, two]}
- weight: 2
  object: {apiVersion: example.com/v1, kind: Widget, spec: {size: 1}}
  edits:
    spec.size: [null, 2, -1, large, 1.5]
    spec.colour: [null, blue, plaid]
    spec.name: [abc, ABC]
    spec.parts: [[{name: a, extra: 1}], [{}], [{name: a}, {name: a}]]
    spec.free: [{anything: [1]}]
    spec.unknown: [1]
  status:
    status: [{ready: true}, {ready: maybe}, {ready: true, unknown: 1}, null]
- clusterScoped: true
  suffix: .example.com
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: NAME, kind: KNAME}
      versions: [&v1 {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  edits:
    spec.scope: [Cluster, Everywhere]
    spec.group: [example.org]
    spec.versions: [null, [{<<: *v1, name: v2}], [{<<: *v1, storage: false}, {<<: *v1, name: v2}], [*v1, {<<: *v1, name: v2}]]
    spec.versions.0.schema: [null, {openAPIV3Schema: {type: object, description: new}}]
    spec.versions.0.subresources: [{status: {}}]
