package defects_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/sim"
)

// seamsWith returns the seams of a defect, or the reference if it has no name.
func seamsWith(t *testing.T, name string) seams.Seams {
	var s seams.Seams
	if name != "" {
		defect, err := defects.Find(name)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		defect.Install(&s)
	}
	return s
}

const mergedName = "metadata: {name: x, namespace: default}"

func mergedDeployment(spec, pod string) string {
	return `{apiVersion: apps/v1, kind: Deployment, ` + mergedName + `, spec: {selector: {matchLabels: {app: x}},
		template: {metadata: {labels: {app: x}}, spec: {` + pod + `}}, ` + spec + `}}`
}

func mergedPod(fields string) string {
	return mergedDeployment("", "containers: [{name: a, image: a}], "+fields)
}

func mergedContainer(fields string) string {
	return mergedDeployment("", "volumes: [{name: v}], containers: [{name: a, image: a, "+fields+"}]")
}

func mergedService(ports string) string {
	return "{apiVersion: v1, kind: Service, " + mergedName + ", spec: {ports: [" + ports + "]}}"
}

func mergedCRD(bundle string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: things.example.com, annotations: {service.beta.openshift.io/inject-cabundle: 'true'}},
		spec: {group: example.com, scope: Cluster, names: {kind: Thing, plural: things},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}, ` + bundle + `}}}}}`
}

func mergedRole(rules string) string {
	return `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: x},
		aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: [` + rules + `]}`
}

// mergedOutcome applies manifests in turn. It returns the object as YAML, or
// what went wrong.
func mergedOutcome(t *testing.T, defect string, manifests ...string) (outcome string) {
	r := newSyncRig(t, seamsWith(t, defect))
	connection := r.cluster.Connect(r.kernel.NewActor("merger"))
	target := orchestrator.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Mapper: connection.Mapper}
	defer func() {
		if value := recover(); value != nil {
			outcome = fmt.Sprint("panic: ", value)
		}
	}()
	var key sim.Key
	for _, manifest := range manifests {
		release, err := payload.New("1.0.0", []payload.File{{Name: "0000_10_a_all.yaml", Objects: []*unstructured.Unstructured{r.object("%s", manifest)}}})
		r.Expect(err).NotTo(HaveOccurred())
		if _, err := orchestrator.Apply(target, release, orchestrator.Options{Seams: r.seams}); err != nil {
			return err.Error()
		}
		key = release.Manifests[0].Key
	}
	text, err := yaml.Marshal(r.cluster.View().Get(schema.GroupKind{Group: key.Group, Kind: key.Kind}, key.Namespace, key.Name))
	r.Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func TestMergeDefectsDamageAnObject(t *testing.T) {
	const (
		p, q       = "{name: p, containerPort: 1}", "{name: q, containerPort: 2}"
		outOfRange = "index out of range"
	)
	for _, c := range []struct {
		defect, from, to string
		// Only the defect gives symptom, and only the reference gives sound.
		symptom, sound string
	}{
		{"keep-dropped-ports", mergedContainer("ports: [" + p + "," + q + "]"), mergedContainer("ports: [" + p + "]"), "name: q", ""},
		{"panic-on-removal", mergedContainer("ports: [" + p + "," + q + "]"), mergedContainer("ports: [" + q + "]"), outOfRange, "name: q"},
		{"panic-on-removal", mergedDeployment("", "containers: [{name: b, image: b}, {name: a, image: a}]"), mergedPod(""), outOfRange, "name: a"},
		{"panic-on-removal", mergedService("{name: p, port: 1}, {name: q, port: 2}"), mergedService("{name: q, port: 2}"), outOfRange, "name: q"},
		{"unmerged-service-ports", mergedService("{port: 71}"), mergedService("{port: 72}"), "port: 71", "port: 72"},
		{"keep-dropped-probe", mergedContainer("readinessProbe: {exec: {command: [a]}}"), mergedContainer(""), "readinessProbe", ""},
		{"unmerged-probe-timings", mergedContainer("readinessProbe: {exec: {command: [a]}}"),
			mergedContainer("readinessProbe: {exec: {command: [a]}, timeoutSeconds: 5}"), "timeoutSeconds: 1", "timeoutSeconds: 5"},
		{"keep-dropped-env", mergedContainer("env: [{name: OLD}]"), mergedContainer(""), "OLD", ""},
		{"keep-dropped-env", mergedContainer("envFrom: [{secretRef: {name: s}}]"), mergedContainer(""), "envFrom", ""},
		{"tolerations-by-key", mergedPod(""), mergedPod("tolerations: [{key: k, value: first}, {key: k, value: second}]"), "", "first"},
		{"keep-dropped-volumes", mergedContainer("volumeMounts: [{name: v, mountPath: /a}]"), mergedPod(""), "mountPath", ""},
		{"mounts-by-name", mergedContainer(""), mergedContainer("volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /second}]"), "", "/second"},
		{"ignore-omitted-replicas", mergedDeployment("replicas: 0", "containers: [{name: a, image: a}]"), mergedPod(""), "replicas: 0", "replicas: 1"},
		{"unmerged-strategy", mergedPod(""), mergedDeployment("strategy: {type: Recreate}", "containers: [{name: a, image: a}]"), "RollingUpdate", "Recreate"},
		{"unmerged-binary-data", "{apiVersion: v1, kind: ConfigMap, " + mergedName + ", binaryData: {a: YQ==}}",
			"{apiVersion: v1, kind: ConfigMap, " + mergedName + ", binaryData: {a: Yg==}}", "YQ==", "Yg=="},
		{"erase-ca-bundle", mergedCRD("caBundle: YQ=="), mergedCRD(""), "", "caBundle: YQ=="},
		{"overwrite-aggregated-rules", mergedRole("{apiGroups: [''], resources: [pods], verbs: [get]}"), mergedRole(""), "", "pods"},
	} {
		t.Run(c.defect, func(t *testing.T) {
			g := NewWithT(t)
			with, without := mergedOutcome(t, c.defect, c.from, c.to), mergedOutcome(t, "", c.from, c.to)
			g.Expect(without).To(ContainSubstring("resourceVersion"))
			if c.symptom != "" {
				g.Expect(with).To(ContainSubstring(c.symptom))
				g.Expect(without).NotTo(ContainSubstring(c.symptom))
			}
			if c.sound != "" {
				g.Expect(without).To(ContainSubstring(c.sound))
				g.Expect(with).NotTo(ContainSubstring(c.sound))
			}
		})
	}
}

func TestRemovingTheLastEntryDoesNotPanic(t *testing.T) {
	outcome := mergedOutcome(t, "panic-on-removal", mergedService("{name: p, port: 1}, {name: q, port: 2}"), mergedService("{name: p, port: 1}"))
	NewWithT(t).Expect(outcome).To(And(HavePrefix("apiVersion"), Not(ContainSubstring("name: q"))))
}

func TestMergeDefectsWriteOnEveryPass(t *testing.T) {
	for _, c := range []struct {
		defect, manifest, field string
		// refill is the patch with which a controller answers each write.
		refill string
	}{
		{"undefaulted-target-port", mergedService("{name: web, port: 80}"), "spec.ports[web].targetPort", ""},
		{"undefaulted-role-ref", "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, " + mergedName + ", roleRef: {kind: Role, name: r}}", "roleRef.apiGroup", ""},
		{"tolerations-by-key", mergedPod("tolerations: [{key: k, value: a}, {key: k, value: b}]"), "spec.template.spec.tolerations", ""},
		{"erase-ca-bundle", mergedCRD(""), "caBundle", "spec: {conversion: {webhook: {clientConfig: {caBundle: YQ==}}}}"},
		{"overwrite-aggregated-rules", mergedRole(""), "rules", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"},
	} {
		t.Run(c.defect, func(t *testing.T) {
			updates := func(defect string) (notes []string) {
				r := newSyncRig(t, seamsWith(t, defect))
				r.cluster.Observe(func(exchange kube.Exchange) {
					if exchange.Event.Actor != "cluster-version-operator" || exchange.Kind.Kind == "ClusterVersion" {
						return
					}
					if exchange.Verb == kube.Update {
						notes = append(notes, exchange.Event.Note)
					}
					if c.refill != "" {
						r.kernel.NewActor("controller").After(time.Second, func() {
							r.patch(kube.Patch, exchange.Kind.WithVersion("v1"), exchange.Event.Key.Name, r.json("%s", c.refill))
						})
					}
				})
				release, err := payload.New("1.0.0", []payload.File{{Name: "0000_10_a_all.yaml", Objects: []*unstructured.Unstructured{r.object("%s", c.manifest)}}})
				r.Expect(err).NotTo(HaveOccurred())
				actor := r.kernel.NewActor("cluster-version-operator")
				connection := r.cluster.Connect(actor)
				orchestrator.Start(actor,
					orchestrator.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Mapper: connection.Mapper, Watcher: connection},
					orchestrator.Options{Own: release, Seams: r.seams})
				r.Expect(r.kernel.Run(time.Hour)).To(Succeed())
				return notes
			}
			g := NewWithT(t)
			g.Expect(updates("")).To(BeEmpty())
			notes := updates(c.defect)
			g.Expect(len(notes)).To(BeNumerically(">", 10))
			g.Expect(notes).To(HaveEach(ContainSubstring(c.field)))
		})
	}
}
