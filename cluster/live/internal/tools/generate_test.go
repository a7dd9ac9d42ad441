package tools_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// shapes are objects with choices in them, written <one|another>. The first of each is the usual one.
var shapes = []string{
	`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {<tier: a|tier: b|>}, annotations: {<|note: a|note: b|helm.sh/resource-policy: keep>}},
  spec: {<replicas: 2,|replicas: 3,|> <|strategy: {type: Recreate},|strategy: {rollingUpdate: {maxSurge: 2}},> <|minReadySeconds: 1,|minReadySecond: 1,>
    selector: {matchLabels: {app: web<||||, part: a>}}, template: {metadata: {labels: {app: web, part: a}}, spec: {
      <|tolerations: [{key: a, operator: Exists}],|nodeSelector: {kubernetes.io/os: linux},|securityContext: {runAsUser: 5},>
      volumes: [{name: data, <emptyDir: {}|hostPath: {path: /data}|emptyDir: {medium: Memory}>}],
      containers: [{name: web, image: "web:<1|2>", args: [<a|a, b|b, a|>],
        env: [<{name: A, value: a}|{name: B, value: b}, {name: A, value: a}|{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}|{name: A, value: a}, {name: A, value: b}|>],
        ports: [<{containerPort: 80}|{containerPort: 80, name: web}|{containerPort: 81, name: web}|{containerPort: 80}, {containerPort: 80, protocol: UDP}|>],
        <|readinessProbe: {tcpSocket: {port: 80}},|readinessProbe: {httpGet: {port: 80}},>
        resources: {<|requests: {cpu: 100m}|requests: {cpu: "0.1"}, limits: {memory: 1Gi}|requests: {cpu: 200m}, limits: {cpu: 100m}>}
      }<|, {name: proxy, image: proxy}>]}}}}`,
	`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {<|type: NodePort,|clusterIP: None,|type: ClusterIP,|sessionAffinity: ClientIP,>
  selector: {app: web<|, part: a>},
  ports: [<{name: a, port: 80}|{name: b, port: 80}|{name: a, port: 81, targetPort: 80}|{name: a, port: 80}, {name: b, port: 80, protocol: UDP}|{name: b, port: 90}, {name: a, port: 80}>]}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {<|helm.sh/resource-policy: keep>}}, <||immutable: true,> data: {<a: a|a: b|a: a, b: b|b: b|>}}`,
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: <pre-upgrade|post-install|"pre-install,post-upgrade">,
  <|helm.sh/hook-delete-policy: hook-succeeded|helm.sh/hook-delete-policy: hook-failed>}}, data: {a: <a|b>}}`,
	`{apiVersion: v1, kind: Secret, metadata: {name: keys}, <||type: example.com/own,> <data: {a: YQ==}|data: {b: Yg==}|stringData: {a: a}|stringData: {b: b}>}`,
	`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: <db|db|other>, <||podManagementPolicy: Parallel,> <|updateStrategy: {type: OnDelete},>
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:<1|2>"}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: <1Gi|1Gi|1024Mi|2Gi>}}}}]}}`,
	`{apiVersion: batch/v1, kind: Job, metadata: {name: seed, labels: {<|a: b>}}, spec: {<|backoffLimit: 2,>
  template: {spec: {restartPolicy: Never, containers: [{name: seed, image: "seed:<1|1|2>"}]}}}}`,
	`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {<minAvailable: 1|maxUnavailable: 1|minAvailable: 50%>, selector: {matchLabels: {app: web}}}}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: <view|view|edit>},
  subjects: [<{kind: User, name: a}|{kind: Group, name: b}, {kind: User, name: a}|>]}`,
}

var choice = regexp.MustCompile(`<([^<>]*)>`)

// generate returns the manifests of two releases that differ in a few choices and objects.
func generate(seed uint64) (old, next string) {
	random := rand.New(rand.NewPCG(seed, 0))
	var releases [2][]string
	for _, shape := range shapes {
		var picks [2][]string
		for _, found := range choice.FindAllStringSubmatch(shape, -1) {
			options := strings.Split(found[1], "|")
			pick := options[0]
			for i := range picks {
				if random.IntN(5) == 0 {
					pick = options[random.IntN(len(options))]
				}
				picks[i] = append(picks[i], pick)
			}
		}
		for i := range releases {
			if len(releases[i]) == 0 || random.IntN(6) > 0 {
				releases[i] = append(releases[i], "---\n"+choice.ReplaceAllStringFunc(shape, func(string) string {
					pick := picks[i][0]
					picks[i] = picks[i][1:]
					return pick
				})+"\n")
			}
		}
	}
	return strings.Join(releases[0], ""), strings.Join(releases[1], "")
}
