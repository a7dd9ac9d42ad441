// Package karpenter reads Karpenter's NodePools and annotations, for the strategy
// that replaces its nodes and for the stand-in that makes new ones.
package karpenter

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// PoolLabel names the NodePool of a node.
	PoolLabel = "karpenter.sh/nodepool"
	// DefaultBudget is that of a NodePool which states none.
	DefaultBudget = "10%"
	// RegistrationTimeout is how long a new machine has to join.
	RegistrationTimeout = 15 * time.Minute
)

// The kind of a NodePool, and its resource in each version.
var (
	Kind      = schema.GroupKind{Group: "karpenter.sh", Kind: "NodePool"}
	Resources = []schema.GroupVersionResource{
		{Group: Kind.Group, Version: "v1", Resource: "nodepools"}, {Group: Kind.Group, Version: "v1beta1", Resource: "nodepools"},
	}
)

// NodePool has the fields that bear on an update.
type NodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Taints                 []corev1.Taint                   `json:"taints"`
				Requirements           []corev1.NodeSelectorRequirement `json:"requirements"`
				TerminationGracePeriod metav1.Duration                  `json:"terminationGracePeriod"`
			} `json:"spec"`
		} `json:"template"`
		Disruption struct {
			Budgets []Budget `json:"budgets"`
		} `json:"disruption"`
		Limits corev1.ResourceList `json:"limits"`
		Weight int                 `json:"weight"`
	} `json:"spec"`
	// Err says why the rest is not all that the object holds.
	Err error `json:"-"`
}

// Budget limits how many nodes are disrupted at once, always or at set times.
type Budget struct {
	Nodes    *intstr.IntOrString `json:"nodes"`
	Reasons  []string            `json:"reasons"`
	Schedule string              `json:"schedule"`
	Duration metav1.Duration     `json:"duration"`
}

// Read converts a NodePool, and keeps of its budgets those that apply to drift.
func Read(object *unstructured.Unstructured) *NodePool {
	p := &NodePool{}
	p.Err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, p)
	if budgets := p.Spec.Disruption.Budgets; len(budgets) > 0 {
		p.Spec.Disruption.Budgets = slices.DeleteFunc(budgets, func(b Budget) bool { return b.Reasons != nil && !slices.Contains(b.Reasons, "Drifted") })
	}
	return p
}

// Override replaces the budgets and the grace period, where one is given.
func (p *NodePool) Override(budget *intstr.IntOrString, gracePeriod time.Duration) {
	if budget != nil {
		p.Spec.Disruption.Budgets = []Budget{{Nodes: budget}}
	}
	if gracePeriod > 0 {
		p.Spec.Template.Spec.TerminationGracePeriod.Duration = gracePeriod
	}
}

// GracePeriod is zero if a drain may take for ever.
func (p *NodePool) GracePeriod() time.Duration {
	return max(p.Spec.Template.Spec.TerminationGracePeriod.Duration, 0)
}

func (p *NodePool) budgets() []Budget {
	if p.Spec.Disruption.Budgets == nil {
		return []Budget{{}}
	}
	return p.Spec.Disruption.Budgets
}

// DescribeBudgets puts the budgets in a few words.
func (p *NodePool) DescribeBudgets() string {
	var parts []string
	for _, b := range p.budgets() {
		part := b.nodes().String()
		if b.Schedule != "" {
			part += fmt.Sprintf(" for %s from %q", b.Duration.Duration, b.Schedule)
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return "no budget"
	}
	return "budget " + strings.Join(parts, " and ")
}

// Allowed is how many of a pool's nodes the strictest active budget lets go.
func (p *NodePool) Allowed(now time.Time, nodes int) int {
	allowed := math.MaxInt32
	for _, b := range p.budgets() {
		if active, _ := b.active(now); active {
			allowed = min(allowed, b.allows(nodes))
		}
	}
	return allowed
}

// Opens is the first time at which more than so many nodes may go, or the zero
// time if the budgets allow that at no time within a year.
func (p *NodePool) Opens(now time.Time, nodes, moreThan int) time.Time {
	const mostWindows = 2000
	for at, i := now, 0; at.Sub(now) < 366*24*time.Hour && i < mostWindows; i++ {
		closed := slices.IndexFunc(p.budgets(), func(b Budget) bool {
			active, _ := b.active(at)
			return active && b.allows(nodes) <= moreThan
		})
		if closed < 0 {
			return at
		}
		if _, at = p.budgets()[closed].active(at); at.IsZero() {
			break
		}
	}
	return time.Time{}
}

func (b Budget) nodes() *intstr.IntOrString {
	if b.Nodes == nil {
		return new(intstr.FromString(DefaultBudget))
	}
	return new(intstr.Parse(b.Nodes.String()))
}

// allows is zero for a budget that cannot be read, as in Karpenter.
func (b Budget) allows(nodes int) int {
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(b.nodes(), nodes, true)
	if _, err := b.schedule(); b.Schedule != "" && err != nil {
		return 0
	}
	return allowed
}

func (b Budget) schedule() (cron.Schedule, error) { return cron.ParseStandard("TZ=UTC " + b.Schedule) }

// active also returns when the present window ends, if it does.
func (b Budget) active(now time.Time) (active bool, until time.Time) {
	schedule, err := b.schedule()
	if err != nil {
		return true, time.Time{}
	}
	began := schedule.Next(now.Add(-b.Duration.Duration))
	return !began.IsZero() && !began.After(now), began.Add(b.Duration.Duration)
}
