package openshift

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
)

const (
	machineConfig = "machine-config"
	monitoring    = "monitoring"
)

var (
	operatorKind = api.ClusterOperatorKind.GroupKind()
	versionKind  = api.ClusterVersionKind.GroupKind()
)

// Operators stands in for the operators of the release that is in force.
type Operators struct {
	kernel   *sim.Kernel
	cluster  admin.Cluster
	releases []*payload.Release
	rollout  sim.Range
	// nodes is nil if they are left alone.
	nodes update.NodeStrategy

	byName     map[string]*operator
	byWorkload map[sim.Key][]*operator
	release    *payload.Release
	// nodesAt is the image of the release that the nodes were last asked for.
	nodesAt string
}

// startOperators starts the stand-ins. Rollout is how long an operator takes
// over its own work. With no strategy, nodes are never updated.
func startOperators(kernel *sim.Kernel, cluster admin.Cluster, releases []*payload.Release, rollout sim.Range, nodes update.NodeStrategy) *Operators {
	o := &Operators{kernel: kernel, cluster: cluster, releases: releases, rollout: rollout, nodes: nodes, byName: map[string]*operator{}}
	view := cluster.View()
	if version, ok := view.Get(versionKind, "", api.ClusterVersionName).(*unstructured.Unstructured); ok {
		o.nodesAt = admin.Text(version, "status", "desired", "image")
	}
	view.Watch(versionKind, o.followVersion)
	view.Watch(operatorKind, func(change kube.Change) {
		if stoodIn := o.byName[change.Latest().GetName()]; stoodIn != nil && change.Old == nil {
			stoodIn.Wake()
		}
	})
	followed := kube.Nodes.GroupKind
	if _, pools := nodes.(*Pools); pools || nodes == nil {
		followed = poolKind
	}
	view.Watch(followed, func(kube.Change) {
		if stoodIn := o.byName[machineConfig]; stoodIn != nil {
			stoodIn.Wake()
		}
	})
	for _, kind := range []schema.GroupKind{kube.Deployments.GroupKind, kube.DaemonSets.GroupKind, kube.StatefulSets.GroupKind} {
		view.Watch(kind, func(change kube.Change) {
			for _, stoodIn := range o.byWorkload[kube.KeyOf(change.Latest())] {
				if stoodIn.phase == awaitingWorkloads {
					stoodIn.Wake()
				}
			}
		})
	}
	return o
}

// Installing says that the nodes were made for this release.
func (o *Operators) Installing(release *payload.Release) { o.nodesAt = release.Image }

// NodesAsked reports whether the nodes are to have the release of that image.
func (o *Operators) NodesAsked(image string) bool { return o.nodes == nil || o.nodesAt == image }

// Has reports whether the cluster or any release has that ClusterOperator.
func (o *Operators) Has(name string) bool {
	return o.cluster.View().Get(operatorKind, "", name) != nil || slices.ContainsFunc(o.releases, func(release *payload.Release) bool {
		return slices.ContainsFunc(release.Manifests, func(each *payload.Manifest) bool { return isOperator(each) && each.Key.Name == name })
	})
}

func isOperator(of *payload.Manifest) bool {
	return of.Key.Kind == operatorKind.Kind && of.Key.Group == operatorKind.Group && !removes(of)
}

func (o *Operators) followVersion(change kube.Change) {
	version, ok := change.New.(*unstructured.Unstructured)
	if !ok {
		return
	}
	image := admin.Text(version, "status", "desired", "image")
	if at := slices.IndexFunc(o.releases, func(release *payload.Release) bool { return release.Image == image }); at >= 0 && o.releases[at] != o.release {
		capabilities, _, _ := unstructured.NestedStringSlice(version.Object, "status", "capabilities", "enabledCapabilities")
		o.enter(o.releases[at], capabilities)
	}
	history, _, _ := unstructured.NestedFieldNoCopy(version.Object, "status", "history")
	if entries, _ := history.([]any); len(entries) > 0 && o.release != nil {
		if newest, _ := entries[0].(fields); newest["state"] == string(api.CompletedUpdate) && newest["image"] == o.release.Image {
			o.updateNodes()
		}
	}
}

// updateNodes starts the pools on the release in force, unless they have been.
func (o *Operators) updateNodes() {
	if !o.NodesAsked(o.release.Image) {
		o.nodesAt = o.release.Image
		o.nodes.Update(o.release.Version)
	}
}

// enter gives each operator of a release its new goal.
func (o *Operators) enter(release *payload.Release, capabilities []string) {
	o.release, o.byWorkload = release, map[sim.Key][]*operator{}
	for _, stoodIn := range o.byName { // any order
		stoodIn.aim(nil, nil)
	}
	workloads := map[string][]*payload.Manifest{}
	for _, each := range release.Manifests {
		switch {
		case isOperator(each):
			stoodIn := o.operator(each.Key.Name)
			stoodIn.aim(each, workloads[each.Component])
			for _, workload := range stoodIn.workloads {
				o.byWorkload[workload.Key] = append(o.byWorkload[workload.Key], stoodIn)
			}
			stoodIn.Wake()
		case each.Key.Group == kube.Deployments.Group && each.Component != "" && awaited(each, capabilities):
			workloads[each.Component] = append(workloads[each.Component], each)
		}
	}
}

// awaited reports whether an operator must wait for this manifest of its component.
func awaited(of *payload.Manifest, capabilities []string) bool {
	for needed := range strings.SplitSeq(annotation(of, "capability.openshift.io/name"), "+") {
		if needed != "" && !slices.Contains(capabilities, needed) {
			return false
		}
	}
	return slices.Contains([]string{kube.Deployments.Kind, kube.DaemonSets.Kind, kube.StatefulSets.Kind}, of.Key.Kind) &&
		!removes(of) && !strings.EqualFold(annotation(of, "release.openshift.io/create-only"), "true")
}

func (o *Operators) operator(name string) *operator {
	stoodIn := o.byName[name]
	if stoodIn == nil {
		stoodIn = &operator{all: o, name: name}
		stoodIn.Loop = standin.Loop{Actor: standin.NewActor(o.kernel, name), Sync: stoodIn.sync}
		o.byName[name] = stoodIn
		switch name {
		case monitoring:
			watchMonitoring(stoodIn)
		case serviceCA:
			injectBundles(stoodIn)
		}
	}
	return stoodIn
}
