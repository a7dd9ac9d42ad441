package nodes_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/nodes"
	"github.com/upsim/upsim/sim"
)

func TestNodes(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "nodes")
}

const actorName = "node-pools"

// rig is a cluster with pools. It is also their Machines, and judges each use.
type rig struct {
	Gomega
	kernel  *sim.Kernel
	cluster *cluster.Cluster
	view    kube.View
	options nodes.Options
	actor   *sim.Actor

	// released has the nodes that were told to reboot or go, and stranded the
	// pods that were on them then.
	released, stranded []string
	surged             []string
	// down has the nodes that the pools have cordoned and not yet finished.
	down     map[string]bool
	mostDown int
	// ticks counts the moves of the clock.
	ticks int
}

func newRig(g Gomega, seed uint64) *rig {
	r := &rig{Gomega: g, down: map[string]bool{}}
	r.kernel = sim.New(sim.Options{Seed: seed, Pace: func(next time.Duration) time.Duration {
		r.ticks++
		return next
	}})
	var err error
	r.cluster, err = cluster.New(r.kernel, cluster.Options{})
	r.Expect(err).NotTo(HaveOccurred())
	r.view = r.cluster.View()
	r.create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: machineconfigpools.machineconfiguration.openshift.io},
		spec: {group: machineconfiguration.openshift.io, scope: Cluster, names: {kind: MachineConfigPool, plural: machineconfigpools},
		versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	kube.Nodes.Watch(r.view, func(old, node *corev1.Node) {
		switch {
		case node == nil:
			delete(r.down, old.Name)
		case node.Spec.Unschedulable && r.kernel.Running() == r.actor:
			r.down[node.Name] = true
		case !node.Spec.Unschedulable && node.Annotations["machineconfiguration.openshift.io/state"] == "Done":
			delete(r.down, node.Name)
		}
		r.mostDown = max(r.mostDown, len(r.down))
	})
	return r
}

func (r *rig) create(text string) {
	object := &unstructured.Unstructured{}
	r.Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed(), text)
	r.Expect(r.cluster.Write(kube.Request{
		Verb: kube.Create, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(), Object: object,
	})).Error().NotTo(HaveOccurred())
}

func (r *rig) patch(verb kube.Verb, kind schema.GroupKind, name, patch string) {
	data, err := yaml.YAMLToJSON([]byte(patch))
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(r.cluster.Write(kube.Request{Verb: verb, Kind: kind, Name: name, Patch: data, PatchType: types.MergePatchType})).Error().NotTo(HaveOccurred())
}

// addNode takes labels that have no value, and a zone as "zone=NAME".
func (r *rig) addNode(name string, labels ...string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	for _, label := range labels {
		if zone, ok := strings.CutPrefix(label, "zone="); ok {
			node.Labels[corev1.LabelTopologyZone] = zone
		} else {
			node.Labels[label] = ""
		}
	}
	r.Expect(r.cluster.AddNode(node)).To(Succeed())
}

func (r *rig) addWorkers(count int, poolSpec string) {
	for i := range count {
		r.addNode(fmt.Sprint("w", i), "worker")
	}
	r.addPool("worker", poolSpec)
}

// addPool makes a pool of the nodes that have its name as a label.
func (r *rig) addPool(name, spec string) {
	r.create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: ` + name + `},
		spec: {nodeSelector: {matchLabels: {` + name + `: ''}}, configuration: {name: old}, ` + spec + `}}`)
	r.patch(kube.PatchStatus, api.MachineConfigPoolKind.GroupKind(), name, "status: {configuration: {name: old}}")
}

func (r *rig) editPool(name, patch string) {
	r.patch(kube.Patch, api.MachineConfigPoolKind.GroupKind(), name, patch)
}

func (r *rig) cordon(node string, cordoned bool) {
	r.patch(kube.Patch, kube.Nodes.GroupKind, node, fmt.Sprintf("spec: {unschedulable: %t}", cordoned))
}

func (r *rig) addWorkload(kind, name, spec, pod string) {
	r.create(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {namespace: default, name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: a, image: a}], %[4]s}}, %[3]s}}`, kind, name, spec, pod))
}

func (r *rig) addPod(name, node, metadata string) {
	r.create(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: %s, %s}, spec: {nodeName: %s, containers: [{name: a, image: a}]}}", name, metadata, node))
}

func (r *rig) addBudget(app string, minAvailable int) {
	r.create(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: default, name: %s},
		spec: {minAvailable: %d, selector: {matchLabels: {app: %[1]s}}}}`, app, minAvailable))
}

func (r *rig) remove(kind schema.GroupKind, name string) {
	r.Expect(r.cluster.Write(kube.Request{Verb: kube.Delete, Kind: kind, Namespace: "default", Name: name})).Error().NotTo(HaveOccurred())
}

func (r *rig) restart() {
	if r.actor != nil {
		r.actor.Kill()
	}
	r.actor = r.kernel.NewActor(actorName)
	connection := r.cluster.Connect(r.actor)
	nodes.Start(r.actor, nodes.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Watcher: connection, Machines: r}, r.options)
}

// update lets the cluster settle, and then gives the pools a new configuration.
func (r *rig) update(pools ...string) {
	r.restart()
	r.run(2 * time.Minute)
	for _, pool := range pools {
		r.editPool(pool, "spec: {configuration: {name: new}}")
	}
}

func (r *rig) run(duration time.Duration) { r.Expect(r.kernel.Run(duration)).To(Succeed()) }

// runUntil stops within a second of the next event with that verb.
func (r *rig) runUntil(verb string) {
	for before, start := len(r.events(verb)), r.kernel.Elapsed(); len(r.events(verb)) == before; r.run(time.Second) {
		r.Expect(r.kernel.Elapsed()-start).To(BeNumerically("<", time.Hour), "no %s", verb)
	}
}

func (r *rig) events(verb string) []sim.Event {
	var events []sim.Event
	for event := range r.kernel.Trace().All() {
		if event.Verb == verb {
			events = append(events, event)
		}
	}
	return events
}

func (r *rig) subjects(verb string) []string {
	var names []string
	for _, event := range r.events(verb) {
		names = append(names, event.Key.Name)
	}
	return names
}

// history has the verbs of a node's events.
func (r *rig) history(node string) string {
	var verbs strings.Builder
	for event := range r.kernel.Trace().All() {
		if event.Key == (sim.Key{Kind: "Node", Name: node}) {
			verbs.WriteString(event.Verb + " ")
		}
	}
	return verbs.String()
}

func (r *rig) pool(name string) *api.MachineConfigPool {
	object, err := r.cluster.Connect(r.kernel.Running()).Dynamic.Resource(api.MachineConfigPools).Get(context.Background(), name, metav1.GetOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	pool, err := convert.From[api.MachineConfigPool](object)
	r.Expect(err).NotTo(HaveOccurred())
	return pool
}

func (r *rig) condition(pool, conditionType string) api.Condition {
	return api.FindCondition(r.pool(pool).Status.Conditions, conditionType)
}

// expectFinished checks that a pool is updated, and that no node shows a trace of the work.
func (r *rig) expectFinished(pool string) {
	r.Expect(r.pool(pool).Updated()).To(BeTrue(), "%+v", r.pool(pool).Status)
	for _, node := range kube.Nodes.List(r.view, "") {
		r.Expect(node.Spec.Unschedulable).To(BeFalse(), node.Name)
		r.Expect(node.Spec.Taints).To(BeEmpty(), node.Name)
		r.Expect(node.Annotations).NotTo(HaveKey(HavePrefix("upsim/")), node.Name)
	}
}

func (r *rig) release(node string) {
	r.released = append(r.released, node)
	for _, pod := range kube.PodsOn(r.view, node) {
		if owner := metav1.GetControllerOf(pod); !kube.MirrorPod(pod) && (owner == nil || owner.Kind != "DaemonSet") {
			r.stranded = append(r.stranded, pod.Name)
		}
	}
}

func (r *rig) Reboot(node string) {
	r.release(node)
	r.cluster.Reboot(node)
}

func (r *rig) Remove(node string) {
	r.release(node)
	r.cluster.RemoveNode(node)
}

func (r *rig) Surge(node string) string {
	if slices.Contains(r.surged, node) {
		return "new-" + node
	}
	r.surged = append(r.surged, node)
	spare := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "new-" + node, Labels: maps.Clone(kube.Nodes.Get(r.view, "", node).Labels)}}
	delete(spare.Labels, corev1.LabelHostname)
	r.cluster.JoinNode(spare)
	return spare.Name
}
