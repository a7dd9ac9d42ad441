# Values to put at paths in a pod spec, for every kind that has one. See requests.yaml.
pod:
  containers: [null, [{name: main, image: "web:2"}, {name: proxy, image: proxy, ports: [{name: http, containerPort: 81}]}], [{name: a, image: a}, {name: a, image: a}]]
  initContainers: [null, [{name: init, image: "init:latest"}], [{name: main, image: init}], [{name: side, image: side, restartPolicy: Always}], [{name: init, image: init, readinessProbe: {exec: {command: [ok]}}}], [{name: init, image: init, lifecycle: {preStop: {exec: {command: [ok]}}}}], [{name: side, image: side, restartPolicy: Always, readinessProbe: {exec: {command: [ok]}}}], [{name: side, image: side, restartPolicy: Never}]]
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
  containers.0.env: [null, [{name: A, value: b}], [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], [{value: b}], [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], [{name: A, valueFrom: {}}], [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nothing}}}], [{name: A, valueFrom: {secretKeyRef: {name: s}}}], [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}], [{name: "A=B"}], [{name: A, valueFrom: {resourceFieldRef: {resource: limits.luck}}}], [{name: A, valueFrom: {configMapKeyRef: {name: Bad_Name, key: k}}}], [{name: A, valueFrom: {secretKeyRef: {name: s, key: "bad key"}}}], [{name: A, value: 1}]]
  containers.0.resources: [null, {requests: {cpu: "0.5"}}, {limits: {cpu: 1, memory: 1Gi}}, {requests: {cpu: 2}, limits: {cpu: 1}}, {requests: {cpu: "0.0001"}}, {requests: {memory: "-1"}}, {requests: {cpu: lots}}, {requests: {gpu: 1}}, {requests: {example.com/gpu: 1}}, {limits: {example.com/gpu: 1}}, {limits: {example.com/gpu: "0.5"}}, {limits: {hugepages-2Mi: 2Mi}}, {requests: {cpu: 1, hugepages-2Mi: 2Mi}}]
  containers.0.volumeMounts: [null, [{name: data, mountPath: /data}], [{name: missing, mountPath: /data}], [{name: data}], [{name: data, mountPath: /a}, {name: data, mountPath: /a}], [{name: data, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}], [{name: data, mountPath: /data, subPath: ../up}], [{name: data, mountPath: /data, mountPropagation: Bidirectional}], [{name: data, mountPath: /data, mountPropagation: HostToContainer}], [{name: data, mountPath: /data, mountPropagation: Up}], [{name: data, mountPath: /data, subPath: a, subPathExpr: b}]]
  containers.0.readinessProbe: [null, {httpGet: {port: http}}, {tcpSocket: {port: 80}, successThreshold: 2}, {grpc: {port: 80}}, {}, {httpGet: {port: 0}}, {exec: {}}, {httpGet: {port: 80, scheme: FTP}}, {tcpSocket: {port: 80}, terminationGracePeriodSeconds: 5}]
  containers.0.livenessProbe: [null, {exec: {command: [ok]}}, {exec: {command: [ok]}, successThreshold: 2}, {exec: {command: [ok]}, tcpSocket: {port: 80}}, {exec: {command: [ok]}, periodSeconds: -1}]
  containers.0.lifecycle: [{preStop: {httpGet: {port: 80}}}, {preStop: {}}, {preStop: {sleep: {seconds: 5}}}, {preStop: {sleep: {seconds: 500}}}]
  containers.0.securityContext: [{privileged: true}, {privileged: true, allowPrivilegeEscalation: false}, {runAsUser: -1}, {runAsGroup: -1}, {seccompProfile: {type: Other}}, {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}]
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
    - [{name: data, hostPath: {path: /a/../b}}]
    - [{name: data, hostPath: {path: /a, type: Folder}}]
    - [{name: data, emptyDir: {sizeLimit: "-1"}}]
    - [{name: data, secret: {secretName: s, defaultMode: 644}}]
    - [{name: data, configMap: {name: c, items: [{key: k, path: /absolute}]}}]
    - [{name: data, configMap: {name: c, items: [{key: k}]}}]
    - [{name: data, configMap: {name: c, items: [{key: k, path: a/b, mode: 256}]}}]
    - [{name: data, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]
    - [{name: data, downwardAPI: {items: [{path: node, fieldRef: {fieldPath: spec.nodeName}}]}}]
    - [{name: data, downwardAPI: {items: [{path: nothing}]}}]
    - [{name: data, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 60}}]}}]
    - [{name: data, projected: {sources: [{secret: {}}]}}]
    - [{name: data, projected: {sources: [{secret: {name: s}, configMap: {name: c}}]}}]
    - [{name: data, nfs: {server: files, path: /a}}]
    - [{name: data, nfs: {path: a}}]
    - [{name: data, csi: {}}]
    - [{name: data, projected: {sources: []}}]
    - [{name: data, ephemeral: {}}]
    - [{name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]
  hostNetwork: [true, false]
  restartPolicy: [null, Never, OnFailure, Always, Sometimes]
  dnsPolicy: [null, Default, None, Other]
  serviceAccountName: [null, a, default, Bad_Name]
  serviceAccount: [null, a]
  automountServiceAccountToken: [false]
  priorityClassName: [null, system-node-critical, a-SCOPE, Bad_Name]
  priority: [0, 5]
  terminationGracePeriodSeconds: [null, 0, 5, -1]
  activeDeadlineSeconds: [null, 0, 60, 30]
  nodeSelector: [null, {zone: a}, {"bad key": a}]
  nodeName: [null, n1, Bad_Name]
  schedulingGates: [null, [{name: example.com/wait}], [{name: a}, {name: a}], [{name: "bad name"}]]
  tolerations: [null, [{operator: Exists}], [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}], [{key: a, value: b}], [{value: b}], [{key: a, operator: Exists, value: b}], [{key: a, operator: Exists, effect: NoSchedule, tolerationSeconds: 5}], [{key: a, effect: Never}], [{key: "bad key", operator: Exists}], [{key: a, value: "bad value"}], [{key: a, operator: Gt, value: "1"}]]
  affinity:
    - null
    - {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [app]}]}}
    - {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}}]}}
    - {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, podAffinityTerm: {topologyKey: zone}}]}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: "bad key", operator: Exists}]}]}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}}
    - {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1, n2]}]}]}}}
    - {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "bad key"}]}}
    - {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaces: [Bad_Name]}]}}
    - {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, matchLabelKeys: [app]}]}}
  topologySpreadConstraints: [null, [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}], [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule}], [{maxSkew: 1, topologyKey: zone}], [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}], [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 0}], [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Obey}], [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [app]}], [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: "bad value"}}}], [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]]
  containers.0.envFrom: [[{secretRef: {name: s}}], [{prefix: A_, configMapRef: {name: c}}], [{}], [{secretRef: {}}], [{configMapRef: {name: Bad_Name}}], [{secretRef: {name: s}, configMapRef: {name: c}}]]
  containers.0.startupProbe: [{grpc: {port: 0}}, {tcpSocket: {port: 80}, terminationGracePeriodSeconds: 0}, {httpGet: {port: 80, httpHeaders: [{name: "bad name", value: a}]}}, {httpGet: {port: "80"}}]
  containers.0.resizePolicy: [[{resourceName: cpu, restartPolicy: NotRequired}]]
  hostname: [web, Not_A_Name]
  subdomain: [web, web.example]
  hostAliases: [[{ip: 10.0.0.1, hostnames: [a.example]}], [{ip: nonsense}]]
  dnsConfig: [{nameservers: [10.0.0.1]}, {nameservers: [nonsense]}, {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}, {options: [{value: "1"}]}]
  imagePullSecrets: [[{name: pull}], [{}]]
  readinessGates: [[{conditionType: example.com/ready}], [{conditionType: "bad type"}]]
  securityContext: [{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, {runAsUser: -1}, {fsGroup: -1}, {supplementalGroups: [-1]}, {seccompProfile: {}}, {seccompProfile: {type: Localhost}}, {fsGroupChangePolicy: Never}]
  schedulerName: [other]
  preemptionPolicy: [Never, PreemptLowerPriority, Sometimes]
  hostPID: [true]
  shareProcessNamespace: [true]
  ephemeralContainers: [[{name: debug, image: debug}]]
  os: [{name: linux}, {name: plan9}]
  containers.0.restartPolicy: [Always]
  hostUsers: [false, true]
  runtimeClassName: [Bad_Name]
  resources: [{limits: {cpu: 1}}, {requests: {cpu: 2}, limits: {cpu: 1}}, {requests: {ephemeral-storage: 1Gi}}, {limits: {example.com/gpu: 1}}, {requests: {memory: "-1"}}]
  # The empty path lays its value over the whole spec.
  "":
    - {hostUsers: false, hostNetwork: true}
    - {hostUsers: false, hostIPC: true}
    - {os: {name: windows}}
    - {os: {name: windows}, securityContext: {runAsUser: 1}}
    - {os: {name: windows}, securityContext: {runAsNonRoot: true}}
    - {os: {name: windows}, containers: [{name: main, image: web, securityContext: {readOnlyRootFilesystem: true}}]}
    - {os: {name: linux}, securityContext: {windowsOptions: {runAsUserName: a}}}
    - {resources: {requests: {cpu: 1}}, containers: [{name: main, image: web, resources: {requests: {cpu: 2}}}]}
    - {resources: {limits: {cpu: 1}}, containers: [{name: main, image: web, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]}
    - {securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
    - {securityContext: {sysctls: [{name: "Bad name", value: "1"}]}}
    - {securityContext: {appArmorProfile: {type: Localhost}}}
    - {securityContext: {supplementalGroupsPolicy: Other}}
    - {containers: [{name: main, image: web, securityContext: {procMount: Unmasked}}]}
