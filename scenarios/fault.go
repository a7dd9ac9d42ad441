package scenarios

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/sim"
)

var (
	podEffects = map[FaultType]cluster.PodEffect{
		SlowPod: cluster.PodSlowStart, NeverReadyPod: cluster.PodNeverReady, CrashingPod: cluster.PodCrashes, FailedPull: cluster.PodCannotPull,
	}
	apiEffects = map[FaultType]cluster.APIEffect{
		APIError: cluster.APIError, APIConflict: cluster.APIConflict, APIOutage: cluster.APIOutage, LostReply: cluster.APILostReply,
	}
	operatorConditions = map[FaultType]api.Condition{
		DegradedOperator:    {Type: api.Degraded, Status: metav1.ConditionTrue},
		UnavailableOperator: {Type: api.Available, Status: metav1.ConditionFalse},
		NotUpgradeable:      {Type: api.Upgradeable, Status: metav1.ConditionFalse},
	}
)

// faults are those in force.
type faults struct {
	started []sim.EventID
	timed   int
	// delay is the sum of theirs, since all may strike one thing.
	delay Duration
}

func (f *faults) healing() bool           { return f.timed > 0 }
func (f *faults) unhealed() []sim.EventID { return slices.Clone(f.started) }

const faultHealed = "FaultHealed"

func faultEvent(faultType FaultType, note string) sim.Event {
	return sim.Event{Actor: "fault", Verb: "FaultStarted", Key: sim.Key{Kind: "Fault", Name: string(faultType)}, Note: note}
}

func (r *run) startFault(fault Fault) error {
	fault.Actor = r.inPlaceOf(fault.Actor)
	if r.outOfReach(fault) {
		return nil
	}
	if err := r.checkTarget(fault); err != nil {
		return err
	}
	event := faultEvent(fault.Type, fault.details())
	started := r.kernel.Record(event)
	defer r.kernel.Because(r.kernel.Because(started))

	heal, err := r.inject(fault)
	if err != nil {
		return err
	}
	r.faults.started = append(r.faults.started, started)
	r.faults.delay += fault.Delay
	if fault.For == 0 && fault.Type != Restart {
		return nil
	}
	r.faults.timed++
	// What was slowed just before the fault healed is still slow.
	r.progress.Expect(time.Duration(fault.For + r.faults.delay))
	r.kernel.NewActor(event.Actor).After(time.Duration(fault.For), func() {
		event.Verb = faultHealed
		r.kernel.Because(r.kernel.Record(event))
		heal()
		r.faults.started = slices.DeleteFunc(r.faults.started, func(id sim.EventID) bool { return id == started })
		r.faults.timed--
		r.faults.delay -= fault.Delay
		r.progress.Renew()
		r.changed.Notify()
	})
	return nil
}

// details describes what a fault strikes, and how hard.
func (f Fault) details() string {
	var parts []string
	for _, field := range f.fields() {
		if field.value != "" {
			parts = append(parts, field.name+" "+field.value)
		}
	}
	if f.For > 0 {
		parts = append(parts, "for "+f.For.String())
	}
	return listed(parts)
}

type faultField struct{ name, value string }

// fields lists those that depend on the type. One that is not set has no value.
func (f Fault) fields() []faultField {
	var percent, delay string
	if f.Percent != 0 {
		percent = strconv.Itoa(f.Percent)
	}
	if f.Delay != 0 {
		delay = f.Delay.String()
	}
	return []faultField{
		{"node", f.Node}, {"namespace", f.Namespace}, {"labels", labels.Set(f.Labels).String()}, {"image", f.Image},
		{"actor", f.Actor}, {"kind", f.Kind}, {"verbs", strings.Join(f.Verbs, " ")}, {"percent", percent},
		{"operator", f.Operator}, {"reason", f.Reason}, {"message", f.Message}, {"delay", delay},
	}
}

// checkTarget refuses a fault that would strike nothing, as the run would pass for no reason.
func (r *run) checkTarget(fault Fault) error {
	if fault.Node != "" && kube.Nodes.Get(r.view, "", fault.Node) == nil && !slices.Contains(r.machines.removed, fault.Node) {
		return fmt.Errorf("the cluster has no node %s", fault.Node)
	}
	if fault.Operator != "" && !r.operators.Has(fault.Operator) {
		return fmt.Errorf("no release has the ClusterOperator %s", fault.Operator)
	}
	if actors := r.restartable(); fault.Actor != "" && !slices.Contains(actors, fault.Actor) {
		if _, aboutRequests := apiEffects[fault.Type]; !aboutRequests || fault.Actor != "kubelet" && !strings.HasPrefix(fault.Actor, "operator/") {
			return fmt.Errorf("there is no component %s; there are: %s", fault.Actor, strings.Join(actors, ", "))
		}
	}
	return nil
}

func (r *run) inject(fault Fault) (heal func(), err error) {
	delay, duration := time.Duration(fault.Delay), time.Duration(fault.For)
	if effect, ok := podEffects[fault.Type]; ok {
		return r.cluster.InjectPodFault(cluster.PodFault{Matches: fault.strikes, Effect: effect, Delay: delay}), nil
	}
	if effect, ok := apiEffects[fault.Type]; ok {
		injected := cluster.APIFault{Actor: fault.Actor, Kind: fault.Kind, Effect: effect, Chance: float64(fault.Percent) / 100}
		for _, verb := range fault.Verbs {
			injected.Verbs = append(injected.Verbs, kube.Verb(verb))
		}
		return r.cluster.InjectAPIFault(injected), nil
	}
	switch fault.Type {
	case NodeCrash:
		r.cluster.Crash(fault.Node)
		return func() { r.cluster.PowerOn(fault.Node) }, nil
	case SlowReboot, FailedReboot:
		return r.cluster.InjectRebootFault(cluster.RebootFault{Node: fault.Node, Extra: delay, Fails: fault.Type == FailedReboot}), nil
	case StaleCache:
		if duration == 0 {
			duration = endOfTime
		}
		r.cluster.StaleCache(fault.Actor, fault.Kind, delay, duration)
		return func() {}, nil
	case Restart:
		return func() {}, r.restart(fault.Actor, duration)
	}
	condition := operatorConditions[fault.Type]
	condition.Reason, condition.Message = fault.Reason, fault.Message
	return r.operators.Afflict(fault.Operator, openshift.Ailment{Delay: delay, Condition: condition}), nil
}

func (f Fault) strikes(pod *corev1.Pod) bool {
	usesImage := func(container corev1.Container) bool { return fits(f.Image, container.Image) }
	return fits(f.Namespace, pod.Namespace) && kube.Matches(&metav1.LabelSelector{MatchLabels: f.Labels}, pod.Labels) &&
		(slices.ContainsFunc(pod.Spec.Containers, usesImage) || slices.ContainsFunc(pod.Spec.InitContainers, usesImage))
}
