package rules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/upsim/upsim/scenarios/internal/invariants"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

var (
	versionKey = sim.Key{Group: api.ClusterVersionKind.Group, Kind: api.ClusterVersionKind.Kind, Name: api.ClusterVersionName}
	proxyKey   = sim.Key{Group: versionKey.Group, Kind: "Proxy", Name: "cluster"}
	featureKey = sim.Key{Group: versionKey.Group, Kind: "FeatureGate", Name: "cluster"}
	gatesKey   = sim.Key{Kind: kube.ConfigMaps.Kind, Namespace: "openshift-config-managed", Name: "admin-gates"}
	acksKey    = sim.Key{Kind: kube.ConfigMaps.Kind, Namespace: "openshift-config", Name: "admin-acks"}
)

// orchestrator is what the orchestrator should know and be doing.
type orchestrator struct {
	*Judge
	releases             []*payload.Release
	overridesWarnOnPatch bool
	forecasts            Forecasts
	// shipped has the objects of all releases, and deletable those that one deletes.
	shipped   map[sim.Key]bool
	deletable []sim.Key

	version   *api.ClusterVersion
	operators map[string]*api.ClusterOperatorStatus
	proxy     proxy

	goal  goal
	tasks []*task
	byKey map[sim.Key]*task
	// edited is when more than the status of each object last changed.
	edited map[sim.Key]time.Duration
	futile map[sim.Key][]futileWrite

	pace
	request
}

type proxy struct {
	HTTP   string `json:"httpProxy"`
	HTTPS  string `json:"httpsProxy"`
	Except string `json:"noProxy"`
}

// goal is what passes apply. A change to it must start a new one.
type goal struct {
	release *payload.Release
	force   bool
	// choices stands for the overrides, capabilities and feature gates.
	choices string
}

// Orchestrator judges the process that applies releases.
func Orchestrator(in Input, releases []*payload.Release, overridesWarnOnPatch bool, forecasts Forecasts) *Judge {
	o := &orchestrator{
		releases: releases, overridesWarnOnPatch: overridesWarnOnPatch, forecasts: forecasts, shipped: map[sim.Key]bool{},
		operators: map[string]*api.ClusterOperatorStatus{}, edited: map[sim.Key]time.Duration{}, futile: map[sim.Key][]futileWrite{},
	}
	for _, release := range releases {
		for _, m := range release.Manifests {
			if o.shipped[m.Key] = true; annotation(m, deleteAnnotation) != "" {
				o.deletable = invariants.With(o.deletable, m.Key)
			}
		}
	}
	o.Judge = newJudge(in, o.restart, o.onEvent)
	o.rest = atRest{judge: o.Judge, quiet: 100 * time.Millisecond, retry: 31 * time.Second, check: o.judgeConditions}
	o.version, o.deleting = parsed[api.ClusterVersion](o.get(versionKey)), map[sim.Key]bool{}
	for _, operator := range in.View.List(api.ClusterOperatorKind.GroupKind(), "") {
		o.operatorChanged(operator.GetName(), operator)
	}
	o.readProxy()
	in.View.Watch(schema.GroupKind{}, o.changed)
	in.Observe(func(exchange kube.Exchange) {
		if exchange.Event.Actor == in.Actor && exchange.Event.Key == versionKey {
			o.judgeStatusWrite(exchange)
		} else if exchange.Event.Actor == in.Actor {
			o.judgeWrite(exchange)
		}
	})
	return o.Judge
}

// restart forgets what a process keeps in memory.
func (o *orchestrator) restart() {
	o.pace = pace{}
	clear(o.deleting)
	failing := api.FindCondition(o.version.Status.Conditions, api.Failing).Status == metav1.ConditionTrue
	for _, t := range o.tasks {
		t.restart(failing)
	}
	o.refused, o.asked = "", o.now()
	o.rest.changed()
	o.awaitPass()
}

func (o *orchestrator) changed(change kube.Change) {
	key := sim.Key{Group: change.Kind.Group, Kind: change.Kind.Kind, Namespace: change.Latest().GetNamespace(), Name: change.Latest().GetName()}
	event := o.Kernel.Trace().Event(change.Event)
	if event.Actor != o.Actor && (key == versionKey || key == gatesKey || key == acksKey || change.Kind == api.ClusterOperatorKind.GroupKind()) {
		o.reconsidered = o.now()
	}
	switch {
	case key == versionKey:
		old := o.version
		o.version = parsed[api.ClusterVersion](change.New)
		o.followRequest(old, change.Event)
		o.followGoal()
	case key == featureKey:
		o.followGoal()
	case key == proxyKey:
		o.readProxy()
	case change.Kind == api.ClusterOperatorKind.GroupKind():
		o.operatorChanged(key.Name, change.New)
	case key == gatesKey || key == acksKey || o.deleting[key]:
		if change.New == nil {
			delete(o.deleting, key)
		}
		o.rest.changed()
	}
	if !o.shipped[key] {
		return
	}
	o.drifted, o.stirred = true, o.now()
	// A write to the status of a built-in kind can change its metadata too.
	edited := !isStatus(kube.Verb(event.Verb)) || kube.TemplateOf(change.New) != nil && !maps.Equal(change.Old.GetAnnotations(), change.New.GetAnnotations())
	if edited {
		o.edited[key] = o.now()
	}
	if t := o.byKey[key]; t != nil {
		o.objectChanged(t, event, edited)
	}
}

func (o *orchestrator) operatorChanged(name string, object kube.Object) {
	old, status := o.operators[name], &parsed[api.ClusterOperator](object).Status
	moved := func(condition string) bool {
		return api.FindCondition(old.Conditions, condition).Status != api.FindCondition(status.Conditions, condition).Status
	}
	if o.operators[name] = status; object == nil {
		delete(o.operators, name)
	} else if old == nil || moved(api.Available) || moved(api.Degraded) || !slices.Equal(old.Versions, status.Versions) {
		o.hurry()
	}
	o.rest.changed()
}

func (o *orchestrator) readProxy() {
	type object struct {
		Status proxy `json:"status"`
	}
	if now := parsed[object](o.get(proxyKey)).Status; now != o.proxy {
		o.proxy = now
		for _, t := range o.tasks {
			t.unchecked, t.defaulted, t.changed, o.edited[t.Key] = true, nil, o.now(), o.now()
		}
		o.upset()
		o.drifted = true
		if slices.ContainsFunc(o.tasks, func(t *task) bool { return !t.skipped && !t.deletes && !t.isOperator() }) {
			o.awaitRepair()
		}
	}
}

// featureGates returns nil if the cluster does not say which are enabled in a version.
func (o *orchestrator) featureGates(version string) (enabled []string) {
	if object := o.get(featureKey); object != nil {
		each(treeOf(object), "status.featureGates", func(gates tree) {
			if gates["version"] == version {
				enabled = []string{}
				each(gates, "enabled", func(gate tree) { enabled = append(enabled, fmt.Sprint(gate["name"])) })
			}
		})
	}
	slices.Sort(enabled)
	return enabled
}

// find returns the release of an image or, with none, of a version.
func (o *orchestrator) find(update api.Update) *payload.Release {
	if i := slices.IndexFunc(o.releases, func(r *payload.Release) bool { return names(update, r.Version, r.Image) }); i >= 0 {
		return o.releases[i]
	}
	return nil
}

func names(update api.Update, version, image string) bool {
	return update.Image == image && image != "" || update.Image == "" && update.Version == version
}

func (o *orchestrator) followGoal() {
	spec, desired := o.version.Spec, o.version.Status.Desired
	if desired.Image == "" {
		return
	}
	capabilities, gates := enabledBy(spec.Capabilities, o.version.Status.Capabilities), o.featureGates(desired.Version)
	next := goal{release: o.find(api.Update{Image: desired.Image}), choices: fmt.Sprint(spec.Overrides, capabilities, gates, gates == nil)}
	next.force = spec.DesiredUpdate != nil && spec.DesiredUpdate.Force && names(*spec.DesiredUpdate, desired.Version, desired.Image)
	if next == o.goal {
		return
	}
	if next.release != o.goal.release {
		o.plan(next.release)
	}
	o.goal = next
	for _, t := range o.tasks {
		if skipped := !t.included(capabilities, gates) || t.overridden(spec.Overrides); skipped != t.skipped {
			t.skipped, t.changed = skipped, o.now()
		}
	}
	o.upset()
	o.goalMoved = true
	o.awaitPass()
}

// enabledBy returns the capabilities that must be enabled. Of a numbered baseline it takes the status's word.
func enabledBy(spec *api.CapabilitiesSpec, status api.CapabilitiesStatus) []string {
	wanted := status.KnownCapabilities
	if spec != nil && spec.BaselineCapabilitySet != "" && spec.BaselineCapabilitySet != "vCurrent" {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !slices.Contains(spec.AdditionalEnabledCapabilities, name) })
	}
	return set(status.EnabledCapabilities, wanted)
}

func set(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
