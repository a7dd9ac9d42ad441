package campaign

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

const (
	orchestratorActor = "cluster-version-operator"
	poolsActor        = "node-pools"
)

// situation is something worth reaching in a run, told by one event of its trace.
type situation struct {
	name, verb string
	// when narrows the events of that verb, unless it is nil.
	when func(*tracker, sim.Event) bool
}

var situations = []situation{
	{"update-refused", verbs.UpdateRefused, nil},
	{"forced-update", verbs.UpdateAccepted, func(t *tracker, _ sim.Event) bool { return t.forced }},
	{"retarget", verbs.UpdateAccepted, func(t *tracker, e sim.Event) bool { return t.target != "" && t.target != e.Note }},
	{"second-update", verbs.UpdateAccepted, func(t *tracker, _ sim.Event) bool { return t.completed }},
	{"task-failed", verbs.TaskFailed, func(t *tracker, _ sim.Event) bool { return t.target != "" }},
	{"pass-timed-out", verbs.PassFailed, func(_ *tracker, e sim.Event) bool { return strings.HasPrefix(e.Note, "timed out") }},
	{"restart-mid-level", verbs.Stopped, func(t *tracker, e sim.Event) bool { return t.inLevel && e.Actor == orchestratorActor }},
	{"restart-mid-drain", verbs.Stopped, func(t *tracker, e sim.Event) bool { return len(t.draining) > 0 && e.Actor == poolsActor }},
	{"controller-restart", verbs.Stopped, func(_ *tracker, e sim.Event) bool { return e.Actor != orchestratorActor && e.Actor != poolsActor }},
	{"write-conflict", string(kube.Update), func(_ *tracker, e sim.Event) bool { return e.Code == http.StatusConflict }},

	{"eviction-refused", string(kube.Evict), func(_ *tracker, e sim.Event) bool { return e.Code == http.StatusTooManyRequests }},
	{"parallel-drains", verbs.DrainStarted, func(t *tracker, e sim.Event) bool { return len(t.draining) > 0 && !t.draining[e.Key.Name] }},
	{"drain-overdue", verbs.FailedToDrain, nil},
	{"node-rebooted", verbs.Rebooting, nil},
	{"node-replaced", verbs.Removing, nil},
	{"boot-failed", "BootFailed", nil},
	{"node-crash", "NodeCrashed", nil},
	{"crash-mid-drain", "NodeCrashed", func(t *tracker, _ sim.Event) bool { return len(t.draining) > 0 }},
	{"lone-control-plane-reboot", "FaultStarted", func(_ *tracker, e sim.Event) bool { return strings.Contains(e.Note, "only control-plane node") }},

	{"unschedulable-pod", "FailedScheduling", nil},
	{"preemption", "Preempted", nil},
	{"multi-attach-wait", "FailedAttachVolume", nil},
	{"pod-back-off", "BackOff", nil},
	{"pod-never-ready", "Unhealthy", nil},
	{"slow-pod", "SlowStart", nil},

	faulted(scenarios.StaleCache), faulted(scenarios.APIError), faulted(scenarios.APIOutage), faulted(scenarios.LostReply),
	faulted(scenarios.SlowOperator), faulted(scenarios.DegradedOperator), faulted(scenarios.UnavailableOperator), faulted(scenarios.NotUpgradeable),
}

func faulted(fault scenarios.FaultType) situation {
	return situation{string(fault), "FaultStarted", func(_ *tracker, e sim.Event) bool { return e.Key.Name == string(fault) }}
}

var situationsOfVerb = func() map[string][]int {
	indexes := map[string][]int{}
	for i, each := range situations {
		indexes[each.verb] = append(indexes[each.verb], i)
	}
	return indexes
}()

// reach has a bit for each of the situations.
type reach uint64

func (r reach) countIn(coverage map[string]int) {
	for i, each := range situations {
		if r&(1<<i) != 0 {
			coverage[each.name]++
		}
	}
}

func neverReached(coverage map[string]int) []string {
	names := []string{}
	for _, each := range situations {
		if coverage[each.name] == 0 {
			names = append(names, each.name)
		}
	}
	return names
}

// tracker follows one run.
type tracker struct {
	reached reach
	// target is the version of the update under way, if any.
	target                     string
	forced, completed, inLevel bool
	draining                   map[string]bool
}

func newTracker() *tracker { return &tracker{draining: map[string]bool{}} }

func (t *tracker) onEvent(event sim.Event) {
	for _, i := range situationsOfVerb[event.Verb] {
		if when := situations[i].when; when == nil || when(t, event) {
			t.reached |= 1 << i
		}
	}
	switch event.Verb {
	case verbs.UpdateAccepted:
		t.target, t.inLevel = event.Note, false
	case verbs.UpdateCompleted:
		t.target, t.inLevel, t.completed = "", false, t.completed || t.target != ""
	case verbs.LevelStarted:
		t.inLevel = true
	case verbs.DrainStarted:
		t.draining[event.Key.Name] = true
	case verbs.Drained, verbs.NodeUpdated:
		delete(t.draining, event.Key.Name)
	}
}

func (t *tracker) onRequest(exchange kube.Exchange) {
	if exchange.Kind.Kind != api.ClusterVersionKind.Kind {
		return
	}
	for _, change := range exchange.Changes {
		if version, ok := change.New.(*unstructured.Unstructured); ok {
			t.forced, _, _ = unstructured.NestedBool(version.Object, "spec", "desiredUpdate", "force")
		}
	}
}
