package invariants_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/general"
	openshiftchecks "github.com/upsim/upsim/scenarios/internal/invariants/openshift"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// stage is an API server on which a test plays the part of another orchestrator.
// Each release has the ConfigMap early and the operator etcd at level 10, and
// the ConfigMap late at level 50. Release 1.1.0 is installed.
type stage struct {
	kernel   *sim.Kernel
	cluster  *cluster.Cluster
	monitor  *invariants.Monitor
	releases map[string]*payload.Release
	// history is newest first.
	history []string
}

const (
	foreign = "another-orchestrator"
	version = "ClusterVersion/version"
)

func parse(text string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
	return object
}

func settings(name, value string) *unstructured.Unstructured {
	return parse(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default}, data: {version: %q}}`, name, value))
}

// promises are what a stage is judged by.
type promises struct {
	openshiftchecks.Input
	Extra []invariant.Invariant
}

func newStage(prepare func(*stage, *promises)) *stage {
	GinkgoHelper()
	s := &stage{kernel: sim.New(sim.Options{}), releases: map[string]*payload.Release{}}
	DeferCleanup(s.kernel.Close)
	var err error
	s.cluster, err = cluster.New(s.kernel, cluster.Options{APIOnly: true})
	Expect(err).NotTo(HaveOccurred())
	in := promises{}
	s.kernel.NewActor(foreign).As(role.Updater)
	s.kernel.NewActor("admin").As(role.Admin)
	for _, v := range []string{"1.0.0", "1.1.0", "1.1.1", "1.2.0", "1.3.0", "2.0.0"} {
		s.releases[v], err = payload.New(v, []payload.File{
			{Name: "0000_10_etcd_all.yaml", Objects: []*unstructured.Unstructured{settings("early", v), parse(strings.ReplaceAll(operator("etcd"), "$VERSION", v))}},
			{Name: "0000_50_shop_all.yaml", Objects: []*unstructured.Unstructured{settings("late", v)}},
		})
		Expect(err).NotTo(HaveOccurred())
		in.Releases = append(in.Releases, s.releases[v])
	}
	for _, kind := range []string{"ClusterVersion", "ClusterOperator"} {
		s.create(parse(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.config.openshift.io, `+
			`annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: config.openshift.io, scope: Cluster, names: {plural: %[1]s, kind: %s}, `+
			`versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, `+
			`schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind)+"s", kind)))
	}
	s.create(parse(`{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, spec: {}}`))
	s.create(parse(`{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: etcd}, spec: {}}`))
	s.create(settings("early", "1.1.0"))
	s.create(settings("late", "1.1.0"))
	s.reports("1.1.0")
	s.operatorIs("Degraded", "False")
	s.accept("1.1.0")
	s.complete()
	in.Installed = s.releases["1.1.0"]
	if prepare != nil {
		prepare(s, &in)
	}
	s.monitor = invariants.Start(invariants.Input{Kernel: s.kernel, View: s.cluster.View(), Observe: s.cluster.Observe})
	s.monitor.Updater, s.monitor.NodeStrategy = openshiftchecks.Check(s.monitor, in.Input), openshiftchecks.CheckPools(s.monitor)
	general.Start(s.monitor)
	for _, own := range in.Extra {
		s.monitor.Add(own)
	}
	return s
}

func (s *stage) send(actor string, request kube.Request) (err error) {
	GinkgoHelper()
	s.kernel.NewActor(actor).After(0, func() { _, err = s.cluster.Write(request) })
	s.wait(time.Second)
	return err
}

func (s *stage) wait(d time.Duration) {
	GinkgoHelper()
	Expect(s.kernel.Run(d)).To(Succeed())
}

func (s *stage) create(object *unstructured.Unstructured) {
	GinkgoHelper()
	Expect(s.send("setup", kube.Request{Verb: kube.Create, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(), Object: object})).To(Succeed())
}

func (s *stage) patchRequest(verb kube.Verb, kind schema.GroupKind, namespace, name, patch string) kube.Request {
	GinkgoHelper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	Expect(err).NotTo(HaveOccurred())
	return kube.Request{Verb: verb, Kind: kind, Namespace: namespace, Name: name, Patch: body, PatchType: types.MergePatchType}
}

func (s *stage) spec(fields string) {
	GinkgoHelper()
	Expect(s.send("admin", s.patchRequest(kube.Patch, api.ClusterVersionKind.GroupKind(), "", "version", "spec: {"+fields+"}"))).To(Succeed())
}

func (s *stage) status(fields string) {
	GinkgoHelper()
	Expect(s.send(foreign, s.patchRequest(kube.PatchStatus, api.ClusterVersionKind.GroupKind(), "", "version", "status: {"+fields+"}"))).To(Succeed())
}

func (s *stage) operatorStatus(fields string) {
	GinkgoHelper()
	Expect(s.send("operator/etcd", s.patchRequest(kube.PatchStatus, api.ClusterOperatorKind.GroupKind(), "", "etcd", "status: {"+fields+"}"))).To(Succeed())
}

func (s *stage) writeAs(actor, name, value string) {
	GinkgoHelper()
	Expect(s.send(actor, s.patchRequest(kube.Patch, kube.ConfigMaps.GroupKind, "default", name, fmt.Sprintf("data: {version: %q}", value)))).To(Succeed())
}

func (s *stage) write(name, value string) { s.writeAs(foreign, name, value) }

func (s *stage) reports(v string) {
	s.operatorStatus("versions: [{name: operator, version: " + v + "}]")
}

// operatorIs gives the operator one condition, beside those of a healthy one.
func (s *stage) operatorIs(condition, status string) {
	conditions := []string{fmt.Sprintf("{type: %s, status: %q}", condition, status)}
	for _, healthy := range []string{`{type: Available, status: "True"}`, `{type: Degraded, status: "False"}`} {
		if !strings.Contains(healthy, condition) {
			conditions = append(conditions, healthy)
		}
	}
	s.operatorStatus("conditions: [" + strings.Join(conditions, ", ") + "]")
}

func (s *stage) request(v string) {
	s.spec(fmt.Sprintf("desiredUpdate: {version: %s, image: %q}", v, s.releases[v].Image))
}

func (s *stage) accept(v string) {
	release := fmt.Sprintf("version: %s, image: %q", v, s.releases[v].Image)
	s.history = append([]string{"{state: Partial, " + release + "}"}, s.history...)
	s.status("desired: {" + release + "}, history: [" + strings.Join(s.history, ", ") + "]")
}

func (s *stage) begin(v string) {
	s.request(v)
	s.accept(v)
}

func (s *stage) complete() {
	s.history[0] = strings.Replace(s.history[0], "Partial", "Completed", 1)
	s.status("history: [" + strings.Join(s.history, ", ") + "]")
}

func (s *stage) says(condition, status, message string) {
	s.status(fmt.Sprintf("conditions: [{type: %s, status: %q, message: %q}]", condition, status, message))
}

func (s *stage) fault(verb, name string) {
	s.kernel.Record(sim.Event{Verb: verb, Key: sim.Key{Kind: "Fault", Name: name}})
}

func (s *stage) violations(outcome invariant.Outcome) []invariant.Finding {
	s.monitor.End(outcome, nil)
	return s.monitor.Findings().Violations
}
