package nodes

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/sim"
)

// The annotations of a node that OpenShift has.
const (
	currentConfig    = "machineconfiguration.openshift.io/currentConfig"
	desiredConfig    = "machineconfiguration.openshift.io/desiredConfig"
	state            = "machineconfiguration.openshift.io/state"
	reason           = "machineconfiguration.openshift.io/reason"
	desiredDrain     = "machineconfiguration.openshift.io/desiredDrain"
	lastAppliedDrain = "machineconfiguration.openshift.io/lastAppliedDrain"
)

// The annotations for what OpenShift keeps on the machine's disk or in memory.
// They last only while the node is being updated.
const (
	drainStarted = "upsim/drain-started"
	rebootAsked  = "upsim/reboot-asked"
	oldBootID    = "upsim/old-boot-id"
)

// The values of the state annotation.
const (
	stateWorking        = "Working"
	stateDone           = "Done"
	stateDegraded       = "Degraded"
	stateUnreconcilable = "Unreconcilable"
)

// updateInProgress steers evicted pods away from nodes that are yet to be drained.
var updateInProgress = corev1.Taint{Key: "UpdateInProgress", Effect: corev1.TaintEffectPreferNoSchedule}

// member is the newest known state of a node.
type member struct {
	facts
	node *corev1.Node
	pool *pool
	gone bool
	// changed wakes the node's update, and running says that it has one.
	changed sim.Signal
	running bool
	// doubtUntil is set after a write that may have targeted the node unseen.
	doubtUntil time.Duration
	// replacement is the node that was surged for this one.
	replacement string
}

// facts is what pools ask of a node, worked out once for each change.
type facts struct {
	// current means nothing unless configured is set.
	current, desired string
	configured       bool
	ready, cordoned  bool
	// broken is set if it is degraded for another reason than its drain. Its daemon
	// then fails before it asks for one, whatever the configuration.
	degraded, broken bool
	reason           string
	tainted          bool
}

func factsOf(node *corev1.Node) facts {
	f := facts{desired: node.Annotations[desiredConfig], ready: ready(node), cordoned: node.Spec.Unschedulable}
	f.current, f.configured = node.Annotations[currentConfig]
	if s := node.Annotations[state]; s == stateDegraded || s == stateUnreconcilable {
		f.degraded, f.reason = true, cmp.Or(node.Annotations[reason], s)
		f.broken = node.Annotations[desiredDrain] == node.Annotations[lastAppliedDrain] && node.Annotations[drainStarted] == ""
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeDiskPressure || condition.Type == corev1.NodeNetworkUnavailable {
			f.ready = f.ready && condition.Status == corev1.ConditionFalse
		}
	}
	for _, taint := range node.Spec.Taints {
		f.tainted = f.tainted || updateInProgress.MatchTaint(&taint)
	}
	return f
}

func ready(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (f *facts) updating() bool { return f.desired != "" && f.desired != f.current }

func (f *facts) unavailable() bool { return !f.ready || f.cordoned || f.updating() && !f.degraded }

// compareMembers is the order of an update: by zone with none last, then by age.
func compareMembers(a, b *member) int {
	zoneA, zoneB := a.node.Labels[corev1.LabelTopologyZone], b.node.Labels[corev1.LabelTopologyZone]
	if (zoneA == "") != (zoneB == "") {
		return cmp.Compare(zoneB, zoneA)
	}
	return cmp.Or(cmp.Compare(zoneA, zoneB),
		a.node.CreationTimestamp.Compare(b.node.CreationTimestamp.Time), cmp.Compare(a.node.Name, b.node.Name))
}

// annotatedTime reports false if the node has no such time.
func annotatedTime(node *corev1.Node, annotation string) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, node.Annotations[annotation])
	return at, err == nil
}

func (c *controller) timestamp() string { return c.kernel.Now().UTC().Format(time.RFC3339) }
