// Package strategies updates nodes as the tools outside OpenShift do: the managed
// services of the clouds, Karpenter, Cluster API, kOps and kubectl.
//
// A [Strategy] is mostly data, and has a file of its own. One [Engine] runs them
// all. It writes the same events to the trace as OpenShift's pools do, and also
// NodeSkipped, DrainForced and UpgradeFailed.
package strategies

import (
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/drain"
)

// Strategy is one tool's way to update a pool of nodes.
type Strategy struct {
	name, tool string
	// marker is the label or annotation that the tool puts on its nodes.
	marker string
	// hosted is set if the provider keeps the control plane, and together if
	// pools are updated side by side.
	hosted, together bool

	// surge and unavailable are the default pace. Percentages of surge round up.
	surge, unavailable  intstr.IntOrString
	unavailableRoundsUp bool
	// adjust, if set, has the last word on a pool's pace.
	adjust func(*Pool, Pace) Pace
	// knobs says what a user can set, and setting how.
	knobs   Knobs
	setting func(pool string, pace Pace) string

	// rounds orders the nodes. Each round ends before the next begins.
	rounds  func(nodes []*oldNode, pace Pace, random *rand.Rand) [][]*oldNode
	spares  spares
	renewal renewal
	// markAll is done to all old nodes before the first drain.
	markAll *mark
	// notAwaited has the labels of new nodes that a drain does not wait for.
	notAwaited []string

	retry drain.Retry
	// stays, if set, picks further pods that are not evicted, and finishes those
	// of them that the drain waits for.
	stays, finishes func(*corev1.Pod) bool
	// untilEmpty lists the node's pods again until there are none.
	untilEmpty bool
	// waitsForDeadNodes is set if a drain waits for pods that no kubelet is left to stop.
	waitsForDeadNodes bool
	awaitsDetach      bool

	// drainTimeout and joinTimeout are zero if the tool waits for ever.
	drainTimeout, joinTimeout time.Duration
	atDeadline                atDeadline
	// longestGrace limits the grace period of the pods that it deletes.
	longestGrace time.Duration
	// drainFailure and joinFailure are the tool's own words, and patience says
	// how to make it wait longer.
	drainFailure, joinFailure, patience string
	uncordonsOnFailure                  bool

	// afterDrain and afterRemoval are waits for each node. With a soak, no node
	// is removed until that long after all are drained.
	afterDrain, afterRemoval, soak time.Duration
	// validate, if set, runs before the pool and after each node, in place of the
	// wait for its replacement.
	validate func(p *poolUpdate, replacement string) error
	// flow, if set, replaces the rolling update.
	flow func(*poolUpdate) error
}

// spares is when the nodes beyond a pool's size are made.
type spares int

const (
	// oneForEach makes each old node's replacement just before its drain.
	oneForEach spares = iota
	// ahead makes them all first, and another after each removal.
	ahead
	// buffer makes them all first, and removes them at the end.
	buffer
)

// renewal is what becomes of a drained node.
type renewal int

const (
	replace renewal = iota
	// reimage makes it afresh under its own name.
	reimage
	reboot
)

// atDeadline is what follows a drain that has run out of time.
type atDeadline int

const (
	fail atDeadline = iota
	// deletePods does without evictions.
	deletePods
	// removeNode takes the machine away under its pods.
	removeNode
)

// all is in the order in which markers are looked for: Karpenter's nodes also have their cloud's.
var all = []*Strategy{karpenterDrift, eks, eksMinimal, gke, gkeBlueGreen, aks, kops, clusterAPI, kubectl}

// Named returns nil if there is no such strategy.
func Named(name string) *Strategy {
	return first(func(s *Strategy) bool { return s.name == name })
}

// Detect returns the strategy that a node's labels show, or nil.
func Detect(node *corev1.Node) *Strategy {
	return first(func(s *Strategy) bool { return node.Labels[s.marker] != "" || node.Annotations[s.marker] != "" })
}

func first(matches func(*Strategy) bool) *Strategy {
	if at := slices.IndexFunc(all, matches); at >= 0 {
		return all[at]
	}
	return nil
}

// Name is what the command line and scenario files call the strategy.
func (s *Strategy) Name() string { return s.name }

// Hosted reports whether the control plane is the provider's, and not for the strategy to update.
func (s *Strategy) Hosted() bool { return s.hosted }

// Reimages reports whether nodes are made afresh under their own names.
func (s *Strategy) Reimages() bool { return s.renewal == reimage }

// Surges reports whether a maximum surge has any effect.
func (s *Strategy) Surges() bool { return s.knobs.Surge || s == eks }

// Knobs says which parts of its pace a tool lets its user set.
type Knobs struct {
	Surge, Unavailable bool
	// Exclusive is set if only one of the two may be above zero.
	Exclusive bool
}

// Knobs returns those of the strategy.
func (s *Strategy) Knobs() Knobs { return s.knobs }

// Setting says how to give a pool that pace, in the tool's own terms.
func (s *Strategy) Setting(pool string, pace Pace) string { return s.setting(pool, pace) }
