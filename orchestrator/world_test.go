package orchestrator_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

const operatorActor = "cluster-version-operator"

var ctx = context.Background()

// world is an API server with the orchestrator on it, and no controllers. Each
// operator follows the version in the ConfigMap of its name.
type world struct {
	Gomega
	kernel  *sim.Kernel
	cluster *cluster.Cluster
	admin   *cluster.Connection
	options orchestrator.Options
	process *sim.Actor
	// writes are the orchestrator's requests, and statuses each stored ClusterVersion status.
	writes   []kube.Exchange
	statuses []api.ClusterVersionStatus
	// delays is how long each operator takes, if not 30 seconds.
	delays map[string]time.Duration
}

func newWorld() *world {
	w := openWorld(Default, 1)
	DeferCleanup(w.kernel.Close)
	return w
}

func openWorld(g Gomega, seed uint64) *world {
	w := &world{Gomega: g, kernel: sim.New(sim.Options{Seed: seed}), delays: map[string]time.Duration{}}
	var err error
	w.cluster, err = cluster.New(w.kernel, cluster.Options{APIOnly: true})
	w.Expect(err).NotTo(HaveOccurred())
	w.admin = w.cluster.Connect(w.kernel.Running())
	for _, kind := range [][2]string{{"ClusterVersion", "clusterversions"}, {"ClusterOperator", "clusteroperators"}, {"Proxy", "proxies"}, {"FeatureGate", "featuregates"}} {
		w.create(object(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.config.openshift.io},
			spec: {group: config.openshift.io, scope: Cluster, names: {kind: %[1]s, plural: %[2]s}, versions: [{name: v1, served: true, storage: true,
			subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, kind[0], kind[1]))
	}
	w.run(time.Second)
	w.create(object(`{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, spec: {clusterID: test}}`))

	operators := w.kernel.NewActor("operators")
	w.cluster.Observe(func(exchange kube.Exchange) {
		if exchange.Event.Actor != operatorActor {
			return
		}
		w.writes = append(w.writes, exchange)
		if len(exchange.Changes) == 0 {
			return
		}
		switch name := exchange.Event.Key.Name; exchange.Event.Key.Kind {
		case "ClusterVersion":
			w.statuses = append(w.statuses, w.version().Status)
		case "ConfigMap", "ClusterOperator":
			delay, set := w.delays[name]
			if !set {
				delay = 30 * time.Second
			}
			operators.After(delay, func() { w.operate(name) })
		}
	})
	return w
}

func (w *world) operate(name string) {
	if version := w.applied(name); version != "" && w.cluster.View().Get(api.ClusterOperatorKind.GroupKind(), "", name) != nil {
		w.editOperator(name, func(status *api.ClusterOperatorStatus) {
			status.Versions = []api.OperandVersion{{Name: "operator", Version: version}}
			if status.Conditions == nil {
				status.Conditions = []api.Condition{{Type: api.Available, Status: "True"}, {Type: api.Degraded, Status: "False"}}
			}
		})
	}
}

func object(format string, args ...any) *unstructured.Unstructured {
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")))
	parsed := &unstructured.Unstructured{}
	if err == nil {
		err = parsed.UnmarshalJSON(data)
	}
	if err != nil {
		panic(err)
	}
	return parsed
}

func configMap(name, version string, annotations ...string) *unstructured.Unstructured {
	return object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default, annotations: {%s}}, data: {version: %q}}`, name, strings.Join(annotations, ","), version)
}

func workload(kind, name, image string) *unstructured.Unstructured {
	return object(`{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s, namespace: default}, spec: {selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: %q}]}}}}`, kind, name, image)
}

func file(name string, objects ...*unstructured.Unstructured) payload.File {
	return payload.File{Name: "0000_" + name + "_manifests.yaml", Objects: objects}
}

func component(level, name, version string) payload.File {
	return file(level+"_"+name, configMap(name, version), object(`{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: %s},
		status: {versions: [{name: operator, version: %q}], relatedObjects: [{group: "", resource: namespaces, name: default}, {resource: nodes}]}}`, name, version))
}

func releaseOf(version string, files ...payload.File) *payload.Release {
	release, err := payload.New(version, files)
	if err != nil {
		panic(err)
	}
	return release
}

// release has etcd, then console and dns side by side, then network, and any further files.
func release(version string, more ...payload.File) *payload.Release {
	return releaseOf(version, append(more, component("10", "etcd", version), component("50", "console", version),
		component("50", "dns", version), component("70", "network", version))...)
}

// install returns once the first release has settled. The others can be asked for.
func (w *world) install(own *payload.Release, others ...*payload.Release) *world {
	w.options.Own, w.options.Releases = own, others
	w.restart(0)
	w.run(15 * time.Minute)
	w.Expect(w.history()).To(HaveExactElements(own.Version + " Completed"))
	w.writes, w.statuses = nil, nil
	return w
}

func (w *world) restart(downtime time.Duration) {
	if w.process != nil {
		w.process.Kill()
	}
	actor := w.kernel.NewActor(operatorActor)
	w.process = actor
	actor.After(downtime, func() { orchestrator.Start(actor, clientsOf(w.cluster.Connect(actor)), w.options) })
}

func clientsOf(c *cluster.Connection) orchestrator.Cluster {
	return orchestrator.Cluster{Kubernetes: c.Kubernetes, Dynamic: c.Dynamic, Mapper: c.Mapper, Watcher: c}
}

func (w *world) run(duration time.Duration) { w.Expect(w.kernel.Run(duration)).To(Succeed()) }

func (w *world) create(object *unstructured.Unstructured) {
	w.Expect(w.cluster.Write(kube.Request{Verb: kube.Create, Object: object})).Error().NotTo(HaveOccurred())
}

// patch sends a merge patch, written in YAML, to the status if that is what it starts with.
func (w *world) patch(kind schema.GroupKind, namespace, name, format string, args ...any) {
	patch, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")))
	w.Expect(err).NotTo(HaveOccurred())
	verb := kube.Patch
	if strings.HasPrefix(format, "{status") {
		verb = kube.PatchStatus
	}
	request := kube.Request{Verb: verb, Kind: kind, Namespace: namespace, Name: name, Patch: patch, PatchType: "application/merge-patch+json"}
	w.Expect(w.cluster.Write(request)).Error().NotTo(HaveOccurred())
}

func (w *world) spec(format string, args ...any) {
	w.patch(api.ClusterVersionKind.GroupKind(), "", "version", "{spec: {"+format+"}}", args...)
}

func (w *world) ask(version string) { w.spec(`desiredUpdate: {version: %q}`, version) }

const unmanagedNetwork = `overrides: [{kind: ConfigMap, group: "", namespace: default, name: network, unmanaged: true}]`

func (w *world) editOperator(name string, edit func(*api.ClusterOperatorStatus)) {
	operator, err := convert.From[api.ClusterOperator](w.cluster.View().Get(api.ClusterOperatorKind.GroupKind(), "", name).(*unstructured.Unstructured))
	w.Expect(err).NotTo(HaveOccurred())
	edit(&operator.Status)
	edited, err := convert.To(operator)
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(w.cluster.Write(kube.Request{Verb: kube.UpdateStatus, Object: edited})).Error().NotTo(HaveOccurred())
}

func (w *world) setCondition(name, conditionType string, state metav1.ConditionStatus) {
	w.editOperator(name, func(status *api.ClusterOperatorStatus) {
		status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c api.Condition) bool { return c.Type == conditionType }),
			api.Condition{Type: conditionType, Status: state, Reason: "DiskFull", Message: "its disk is full"})
	})
}

func (w *world) version() *api.ClusterVersion {
	cv, err := convert.From[api.ClusterVersion](w.cluster.View().Get(api.ClusterVersionKind.GroupKind(), "", "version").(*unstructured.Unstructured))
	w.Expect(err).NotTo(HaveOccurred())
	return cv
}

// condition returns "STATUS REASON: MESSAGE", or nothing for one that is absent.
func (w *world) condition(conditionType string) string {
	return describe(w.version().Status, conditionType)
}

func describe(status api.ClusterVersionStatus, conditionType string) string {
	c := api.FindCondition(status.Conditions, conditionType)
	if c.Status == "" {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s", c.Status, c.Reason)) + ": " + c.Message
}

// said lists a condition as each status write left it.
func (w *world) said(conditionType string) (all []string) {
	for _, status := range w.statuses {
		all = append(all, describe(status, conditionType))
	}
	return all
}

func (w *world) history() (entries []string) {
	for _, entry := range w.version().Status.History {
		entries = append(entries, entry.Version+" "+string(entry.State))
	}
	return entries
}

// applied is the version in a ConfigMap, or nothing if there is none.
func (w *world) applied(name string) string {
	if configMap := kube.ConfigMaps.Get(w.cluster.View(), "default", name); configMap != nil {
		return configMap.Data["version"]
	}
	return ""
}

// written lists the orchestrator's requests, apart from those for status.
func (w *world) written() (requests []string) {
	for _, exchange := range w.writes {
		if exchange.Event.Key.Kind != "ClusterVersion" {
			requests = append(requests, exchange.Event.Verb+" "+exchange.Event.Key.Name)
		}
	}
	return requests
}

func (w *world) events(verb string) (events []sim.Event) {
	for event := range w.kernel.Trace().All() {
		if event.Verb == verb {
			events = append(events, event)
		}
	}
	return events
}
