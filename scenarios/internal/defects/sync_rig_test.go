package defects_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// syncRig is an API server and the orchestrator. The test plays the operators.
type syncRig struct {
	*WithT
	kernel   *sim.Kernel
	cluster  *cluster.Cluster
	seams    seams.Seams
	releases []*payload.Release
	// crash is the error of the run, once a task has panicked.
	crash error
}

func newSyncRig(t *testing.T, s seams.Seams) *syncRig {
	r := &syncRig{WithT: NewWithT(t), kernel: sim.New(sim.Options{Seed: 1}), seams: s}
	t.Cleanup(r.kernel.Close)
	var err error
	r.cluster, err = cluster.New(r.kernel, cluster.Options{APIOnly: true})
	r.Expect(err).NotTo(HaveOccurred())
	for _, kind := range []string{"ClusterVersion", "ClusterOperator", "ConfigMap"} {
		r.create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.config.openshift.io},
			spec: {group: config.openshift.io, scope: Cluster, names: {kind: %[1]s, plural: %[2]ss}, versions: [{name: v1, served: true, storage: true,
			subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, kind, strings.ToLower(kind))
	}
	r.run(time.Second)
	r.create(`{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, spec: {clusterID: test}}`)
	return r
}

func (r *syncRig) json(format string, args ...any) []byte {
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")))
	r.Expect(err).NotTo(HaveOccurred())
	return data
}

func (r *syncRig) object(format string, args ...any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	r.Expect(object.UnmarshalJSON(r.json(format, args...))).To(Succeed())
	return object
}

func (r *syncRig) create(format string, args ...any) {
	r.Expect(r.cluster.Write(kube.Request{Verb: kube.Create, Object: r.object(format, args...)})).Error().NotTo(HaveOccurred())
}

func (r *syncRig) patch(verb kube.Verb, kind schema.GroupVersionKind, name string, patch []byte) {
	request := kube.Request{Verb: verb, Kind: kind.GroupKind(), Name: name, Patch: patch, PatchType: "application/merge-patch+json"}
	r.Expect(r.cluster.Write(request)).Error().NotTo(HaveOccurred())
}

func (r *syncRig) run(duration time.Duration) { r.crash = r.kernel.Run(duration) }

// The manifests of a component. NAME and VERSION are filled in.
const (
	syncConfigMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, namespace: default}, data: {version: "VERSION"}}`
	syncLookalike = `{apiVersion: config.openshift.io/v1, kind: ConfigMap, metadata: {name: NAME}, data: {version: "VERSION"}}`
	syncOperator  = `{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: NAME}, status: {versions: [{name: operator, version: "VERSION"}]}}`
	syncWorkload  = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME, namespace: default}, spec: {selector: {matchLabels: {app: NAME}},
		template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: main, image: "image:VERSION"}]}}}}`
)

// install starts the orchestrator on 1.0.0, with 1.0.1 and 1.1.0 to be had. Each
// has the components a and b at level 10, and c and d at level 50.
func (r *syncRig) install(manifests ...string) {
	for _, version := range []string{"1.0.0", "1.0.1", "1.1.0"} {
		var files []payload.File
		for _, component := range []string{"10_a", "10_b", "50_c", "50_d"} {
			file := payload.File{Name: "0000_" + component + "_all.yaml"}
			for _, manifest := range manifests {
				file.Objects = append(file.Objects, r.object("%s", strings.NewReplacer("NAME", component[3:], "VERSION", version).Replace(manifest)))
			}
			files = append(files, file)
		}
		release, err := payload.New(version, files)
		r.Expect(err).NotTo(HaveOccurred())
		r.releases = append(r.releases, release)
	}
	actor := r.kernel.NewActor("cluster-version-operator")
	c := r.cluster.Connect(actor)
	orchestrator.Start(actor, orchestrator.Cluster{Kubernetes: c.Kubernetes, Dynamic: c.Dynamic, Mapper: c.Mapper, Watcher: c},
		orchestrator.Options{Own: r.releases[0], Releases: r.releases, Seams: r.seams})
	r.run(10 * time.Second)
	for _, operator := range r.cluster.View().List(api.ClusterOperatorKind.GroupKind(), "") {
		r.report(operator.GetName(), "1.0.0", "")
	}
	r.run(10 * time.Minute)
	r.Expect(r.newest()).To(Equal("1.0.0 Completed"))
}

// report sets an operator's status: healthy, but for one condition if that is named.
func (r *syncRig) report(name, version, bad string) {
	r.patch(kube.PatchStatus, api.ClusterOperatorKind, name, r.json(`{status: {versions: [{name: operator, version: %q}],
		conditions: [{type: Available, status: %q}, {type: Degraded, status: %q}, {type: Upgradeable, status: %q}]}}`,
		version, syncStatus(bad != api.Available), syncStatus(bad == api.Degraded), syncStatus(bad != api.Upgradeable)))
}

func syncStatus(holds bool) string {
	if holds {
		return "True"
	}
	return "False"
}

func (r *syncRig) spec(fields string) {
	r.patch(kube.Patch, api.ClusterVersionKind, "version", r.json("{spec: {%s}}", fields))
}

func (r *syncRig) status() api.ClusterVersionStatus {
	cv, err := convert.From[api.ClusterVersion](r.cluster.View().Get(api.ClusterVersionKind.GroupKind(), "", "version").(*unstructured.Unstructured))
	r.Expect(err).NotTo(HaveOccurred())
	return cv.Status
}

func (r *syncRig) newest() string {
	entry := r.status().History[0]
	return entry.Version + " " + string(entry.State)
}

func (r *syncRig) message(conditionType string) string {
	return api.FindCondition(r.status().Conditions, conditionType).Message
}

func (r *syncRig) applied(name string) string {
	return kube.ConfigMaps.Get(r.cluster.View(), "default", name).Data["version"]
}
