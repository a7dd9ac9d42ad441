# What the state machine builds its requests from. Each kind has a valid object, and
# values to put at paths in it: some valid, some not, and null to remove what is there.
# "pod" is where the kind has a pod spec. SCOPE stands for the namespace of a test case,
# and NAME for the object's name. A kind with "openSchema" gets a CRD that admits anything.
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
    spec.progressDeadlineSeconds: [0, 60]
    spec.revisionHistoryLimit: [0, -1]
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
    spec.ordinals: [{start: 1}, {start: -1}]
    spec.revisionHistoryLimit: [0, -1]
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
    spec.completionMode: [Indexed, Other]
    spec.ttlSecondsAfterFinished: [0, -1]
    spec.activeDeadlineSeconds: [60, -1]
    spec.podReplacementPolicy: [Failed, Other]
    spec.backoffLimitPerIndex: [1]
    spec.podFailurePolicy: [{rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}]
    spec.manualSelector: [true]
    spec.selector: [null, {matchLabels: {app: web}}]
    spec.template.metadata: [{labels: {app: web}}]
  status:
    status: [{active: 1, startTime: "2026-01-01T00:00:00Z"}, {active: -1}]
- pod: spec.jobTemplate.spec.template.spec
  object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 * * * *", timeZone: Europe/Paris, jobTemplate: {spec: *job}}}
  edits:
    spec.schedule: [null, "@daily", often, "*/5 1-3,7 * jan MON-fri", "61 * * * *", "* * 0 * *", "*/0 * * * *", "a b c d e", "@often", "@every 5m", "TZ=UTC 0 * * * *"]
    spec.startingDeadlineSeconds: [60, -1]
    spec.successfulJobsHistoryLimit: [0, -1]
    spec.jobTemplate.spec.selector: [{matchLabels: {app: web}}]
    spec.concurrencyPolicy: [Forbid, Maybe]
- weight: 4
  object:
    apiVersion: v1
    kind: Service
    spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
  edits:
    spec.type: [null, ClusterIP, NodePort, LoadBalancer, ExternalName, Other]
    spec.externalName: [example.com, Not_A_Name]
    spec.externalIPs: [[192.0.2.1], [nonsense]]
    spec.ipFamilyPolicy: [PreferDualStack, RequireDualStack, Other]
    spec.loadBalancerSourceRanges: [[192.0.2.0/24]]
    spec.loadBalancerClass: [example.com/own]
    spec.healthCheckNodePort: [30090]
    spec.publishNotReadyAddresses: [true]
    spec.clusterIP: [null, None, 10.96.0.10, nonsense]
    spec.selector: [null, {app: other}]
    spec.sessionAffinity: [null, ClientIP, Sticky]
    spec.externalTrafficPolicy: [null, Local, Other]
    spec.internalTrafficPolicy: [Local, Other]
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
    spec.storageClassName: [null, "", a-SCOPE, Bad_Name]
    spec.volumeName: [one, two]
    spec.volumeMode: [Block, Other]
    spec.selector: [{matchLabels: {a: b}}, {matchLabels: {a: "bad value"}}]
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
    spec.volumeMode: [Block, Other]
    spec.persistentVolumeReclaimPolicy: [Delete, Other]
    spec.nodeAffinity: [null, {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}]
  status:
    status: [{phase: Bound}, {phase: Available}]
- clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk}
  edits:
    provisioner: [null, example.com/other]
    parameters: [{type: fast}]
    volumeBindingMode: [WaitForFirstConsumer, Other]
    reclaimPolicy: [Retain, Recycle]
    allowVolumeExpansion: [true]
    metadata.annotations: [{storageclass.kubernetes.io/is-default-class: "true"}]
- clusterScoped: true
  object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 5}
  edits: {value: [6, 2000000000], globalDefault: [true, false], preemptionPolicy: [Never, Other], description: [text]}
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
  edits: {data: [null, {key: Yg==}, {key: "not base64"}], stringData: [{key: two}], type: [Opaque, kubernetes.io/tls, kubernetes.io/basic-auth, kubernetes.io/ssh-auth, kubernetes.io/dockercfg, kubernetes.io/dockerconfigjson, kubernetes.io/service-account-token, example.com/own], immutable: [true, false]}
- object: {apiVersion: v1, kind: ServiceAccount}
  edits: {imagePullSecrets: [null, [{name: pull}]], automountServiceAccountToken: [false], secrets: [[{name: s}]]}
- object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: 1}}
  edits: {revision: [2, -1], data: [{a: 2}]}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  edits: &ruleEdits {rules: [null, [], [{nonResourceURLs: [/metrics], verbs: [get]}], [{resources: [pods], verbs: [get]}]], rules.0.verbs: [null, [list]]}
- clusterScoped: true
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: *rules}
  edits: {<<: *ruleEdits, aggregationRule: [null, {}, {clusterRoleSelectors: [{matchLabels: {a: b}}]}]}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: &role {kind: ClusterRole, name: view}}
  edits: &bindingEdits
    roleRef.name: [null, edit, a/b]
    roleRef.kind: [Role, Job]
    subjects: [null, [{kind: User, name: ann}], [{kind: ServiceAccount, name: a}], [{kind: ServiceAccount, name: a, namespace: b}], [{kind: Robot, name: a}], [{kind: Group}], [{kind: ServiceAccount, name: Bad_Name, namespace: b}]]
- clusterScoped: true
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *role}
  edits: *bindingEdits
- clusterScoped: true
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks: &hooks [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}}}]
  edits: &hookEdits
    webhooks.0.sideEffects: [null, Some]
    webhooks.0.name: [short]
    webhooks.0.failurePolicy: [Ignore, Other]
    webhooks.0.matchPolicy: [Exact, Other]
    webhooks.0.clientConfig: [{}, {service: {name: none}}, {service: {namespace: none, name: none, path: check}}, {service: {namespace: none, name: none, port: 0}}, {url: "http://127.0.0.1"}]
    webhooks.0.timeoutSeconds: [5, 60]
    webhooks.0.admissionReviewVersions: [null, [v1beta1], [v9]]
    webhooks.0.objectSelector: [{matchLabels: {a: b}}, {matchLabels: {a: "bad value"}}]
    webhooks.0.rules: [[{operations: [CREATE], apiGroups: [example.org], apiVersions: [v1], resources: [things]}], [{operations: [CREATE]}], [{operations: [MAKE], apiGroups: [example.org], apiVersions: [v1], resources: [things]}]]
- clusterScoped: true
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: *hooks}
  edits: *hookEdits
- object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [10.128.0.1]}]}
  edits: {addressType: [null, IPv6], endpoints: [null, [], [{}], [{addresses: [nonsense]}]], ports: [[], [{port: 80}], [{port: 80}, {port: 81}]]}
- clusterScoped: true
  openSchema: true
  object: {apiVersion: config.openshift.io/v1, kind: ClusterOperator, spec: {}}
  edits: {spec: [null, {any: 1}]}
  status: {status: [null, {versions: [{name: operator, version: "1"}], extension: null}]}
- clusterScoped: true
  openSchema: true
  object: {apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, allowHostPID: false, priority: null}
  edits: {allowHostPID: [null, true], users: [[], [a]], priority: [10]}
- openSchema: true
  object: {apiVersion: image.openshift.io/v1, kind: ImageStream, spec: {tags: [{name: latest}]}}
  edits: {spec.tags: [null, [{name: other, generation: null}]]}
- openSchema: true
  object: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup}
  edits: {spec: [{}, {targetNamespaces: [a]}]}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {matchLabels: {a: b}}, ingress: [{ports: [{port: 80, endPort: 90}], from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]}}
  edits: {spec.egress: [null, [{ports: [{port: 53}]}]], spec.policyTypes: [[Egress]], spec.podSelector: [{matchLabels: {app: web}}]}
- clusterScoped: true
  object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {priorityLevelConfiguration: {name: catch-all}}}
  edits: {spec.matchingPrecedence: [null, 2000]}
- object:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec:
      ingressClassName: public
      tls: [{hosts: [a.example], secretName: a}]
      rules: [{host: a.example, http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
  edits: {spec.rules.0.host: [10.0.0.1, "*.example"], spec.rules.0.http.paths.0.path: [/a//b, /a/..], spec.rules.0.http.paths.0.backend.service.port.name: [http]}
- clusterScoped: true
  object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/one, parameters: {apiGroup: example.com, kind: Params, name: a}}}
  edits: {spec.controller: [example.com/two], spec.parameters.scope: [Namespace]}
- clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {attachRequired: true, podInfoOnMount: true, fsGroupPolicy: File, volumeLifecycleModes: [Persistent], tokenRequests: [{audience: a, expirationSeconds: 600}]}}
  edits: {spec.volumeLifecycleModes: [[Ephemeral]], spec.fsGroupPolicy: [None]}
- clusterScoped: true
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: one, scheduling: {nodeSelector: {a: b}}}
  edits: {handler: [two]}
- object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 2
      maxReplicas: 4
      metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
      behavior: {scaleDown: {stabilizationWindowSeconds: 60, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
  edits: {spec.maxReplicas: [1]}
- object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {replicationcontrollers: "5"}}}
  edits: {spec.hard: [{luck: "1"}, {count/widgets.example.org: "1"}], spec.scopes: [[Other]]}
- object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {ephemeral-storage: 9Gi}, min: {ephemeral-storage: 1Ki}}]}}
  edits: {spec.limits.0.default: [{ephemeral-storage: 10Gi}]}
- clusterScoped: true
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec:
      failurePolicy: Fail
      matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.org], apiVersions: [v1], resources: [things]}]}
      validations: [{expression: "true", message: never}]
  edits: {spec.validations.0.expression: ["1 +"]}
- clusterScoped: true
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: none, validationActions: [Deny]}}
  edits: {spec.validationActions: [[Deny, Warn]]}
- object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: one, leaseDurationSeconds: 15}}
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
    spec.versions.0.additionalPrinterColumns: [[{name: Size, type: integer, jsonPath: .spec.size}], [{name: Size, type: integer}], [{name: Size, type: whole, jsonPath: .spec.size}]]
    spec.versions.0.schema.openAPIV3Schema: [{}, {type: array}, {type: object, properties: {spec: {}}}, {type: object, properties: {spec: {type: array}}}, {type: object, properties: {spec: {type: text}}}, {type: object, properties: {spec: {type: object, properties: {a: {type: string}}, additionalProperties: {type: string}}}}, {type: object, properties: {spec: {x-kubernetes-int-or-string: true}}}]
    spec.names.shortNames: [[Bad_Name]]
    spec.names.singular: [Bad_Name]
    spec.conversion: [{strategy: None}, {strategy: Webhook}, {strategy: Other}]
