package generate

import (
	"cmp"
	"time"

	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/upsim/upsim/scenarios"
)

const orchestrator = "cluster-version-operator"

// harmless are the faults that can delay an update, but stop no running pod.
var harmless = []scenarios.FaultType{
	scenarios.Restart, scenarios.StaleCache, scenarios.APIError, scenarios.APIConflict, scenarios.APIOutage, scenarios.LostReply,
	scenarios.SlowPod, scenarios.SlowReboot, scenarios.FailedReboot, scenarios.FailedPull,
}

// reader is a component and the kinds that it reads, to aim a stale cache at.
type reader struct {
	actor string
	kinds []string
}

var watched = []reader{
	{orchestrator, []string{"ClusterOperator", "ClusterVersion", "Deployment"}},
	{"node-pools", []string{"Node", "Pod", "MachineConfigPool"}},
	{"statefulset-controller", []string{"ControllerRevision", "Pod"}},
	{"deployment-controller", []string{"ReplicaSet", "Deployment"}},
	{"replicaset-controller", []string{"Pod", "ReplicaSet"}},
	{"daemonset-controller", []string{"Pod", "ControllerRevision"}},
	{"disruption-controller", []string{"Pod", "PodDisruptionBudget"}},
	{"scheduler", []string{"Pod", "Node", "PersistentVolumeClaim"}},
	{"job-controller", []string{"Pod"}},
	{"endpoints-controller", []string{"Pod"}},
	{"volume-controller", []string{"PersistentVolumeClaim", "PersistentVolume"}},
	{"node-controller", []string{"Node"}},
	{"garbage-collector", []string{"Pod"}},
}

func readers(controllers []scenarios.Controller) (all []reader) {
	for _, controller := range controllers {
		own := reader{actor: controller.Name}
		for _, watch := range controller.Watches {
			// The run reports a watch that has no kind.
			if kind, err := apiutil.GVKForObject(watch.Object, cmp.Or(controller.Scheme, scheme.Scheme)); err == nil {
				own.kinds = append(own.kinds, kind.Kind)
			}
		}
		all = append(all, own)
	}
	return all
}

// component favours the first of the watched, which do most in an update.
func (s source) component() (actor string, kinds []string) {
	if len(s.controllers) > 0 && s.half() {
		own := pick(s, s.controllers...)
		return own.actor, own.kinds
	}
	chosen := pick(s, watched[:pick(s, 3, len(watched))]...)
	return chosen.actor, chosen.kinds
}

// harmlessFault draws a fault that fits any cluster. It always heals.
func (s source) harmlessFault(faultType scenarios.FaultType) *scenarios.Fault {
	fault := &scenarios.Fault{Type: faultType, For: s.seconds(20, 90, 300, 900)}
	switch faultType {
	case scenarios.Restart:
		fault.Actor, _ = s.component()
		fault.For = s.seconds(0, 0, 30, 300)
	case scenarios.StaleCache:
		var kinds []string
		fault.Actor, kinds = s.component()
		fault.Kind, fault.Delay, fault.For = pick(s, append([]string{""}, kinds...)...), s.seconds(2, 15, 60), s.minutes(5, 30)
	case scenarios.APIError, scenarios.APIConflict, scenarios.LostReply:
		fault.Percent = pick(s, 0, 10, 50)
		if s.half() {
			var kinds []string
			fault.Actor, kinds = s.component()
			fault.Kind = pick(s, append([]string{""}, kinds...)...)
		}
	case scenarios.SlowPod:
		fault.Delay, fault.For = s.minutes(1, 5, 12), s.minutes(5, 30)
	case scenarios.SlowReboot:
		fault.Delay, fault.For = s.minutes(3, 20), s.minutes(10, 40)
	case scenarios.FailedReboot:
		fault.For = s.minutes(10, 30)
	}
	return fault
}

// later makes a step wait a while, or for a request. It is always taken in the end.
func (s source) later(step scenarios.Step) scenarios.Step {
	switch pick(s, "soon", "soon", "later", "request") {
	case "soon":
		// The shortest waits end within a pass that the step before has started.
		step.After = scenarios.Duration(pick(s, 0, 30*time.Millisecond, 200*time.Millisecond, time.Second, 10*time.Second, time.Minute))
	case "later":
		step.After = s.minutes(3, 8, 15, 45)
	case "request":
		request := pick(s,
			scenarios.RequestMatch{Actor: orchestrator, Count: s.between(1, 12)}, scenarios.RequestMatch{Actor: "node-pools", Count: s.between(1, 30)},
			scenarios.RequestMatch{Actor: orchestrator, Verb: "update"}, scenarios.RequestMatch{Verb: "evict"})
		if step.Fault != nil && step.Fault.Actor != "" {
			request = scenarios.RequestMatch{Actor: step.Fault.Actor, Count: s.between(1, 20)}
		}
		step.AfterRequest, step.AtLatest = &request, s.minutes(20)
	}
	return step
}

// blindside has an updater miss both the reply to a write and, for a while, its effect.
func (p *plot) blindside() {
	aim := pick(p.source, scenarios.Fault{Actor: orchestrator, Kind: "ClusterVersion"}, scenarios.Fault{Actor: "node-pools", Kind: "Node"})
	stale, lost := aim, aim
	stale.Type, stale.Delay, stale.For = scenarios.StaleCache, p.seconds(15, 60), p.minutes(5, 30)
	lost.Type, lost.Percent, lost.For = scenarios.LostReply, pick(p.source, 30, 50), stale.For
	p.add(scenarios.Step{Fault: &stale})
	p.steps = append(p.steps, scenarios.Step{Fault: &lost})
}
