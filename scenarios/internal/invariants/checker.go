package invariants

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Checker holds one invariant's state during a run.
type Checker struct {
	*Monitor
	name    string
	rank    int
	checked map[string]struct{}
}

// Checker returns the checker of the invariant of that name.
func (mon *Monitor) Checker(name string) *Checker {
	if at := slices.IndexFunc(mon.checkers, func(c *Checker) bool { return c.name == name }); at >= 0 {
		return mon.checkers[at]
	}
	c := &Checker{Monitor: mon, name: name, rank: len(mon.checkers), checked: map[string]struct{}{}}
	mon.checkers = append(mon.checkers, c)
	return c
}

func (c *Checker) Checked(subject string) {
	if !c.ended {
		c.checked[subject] = struct{}{}
	}
}

// Report records a finding that is over. With no start, it is one of this instant.
func (c *Checker) Report(f Finding) *Entry {
	found := c.Open(f)
	c.Close(found)
	return found
}

// Open records a finding that lasts until it is closed, or the run ends.
func (c *Checker) Open(f Finding) *Entry {
	if f.Kind == "" {
		f.Kind = c.name
	}
	if f.Since == nil {
		f.Since = new(c.Now())
	}
	// An operator would undo the edit, or lose what the object protects.
	if slices.ContainsFunc(f.Edits, c.owned) {
		f.Edits, f.Advice = nil, Joined(" ", f.Advice, "An operator owns that object: make the change through the operator's own resource.")
	}
	return c.findings.open(f, c.rank)
}

func (c *Checker) Close(found *Entry) { found.close(c.Now()) }

// Found reports whether the invariant has reported anything under its own name.
func (c *Checker) Found() bool {
	return slices.ContainsFunc(c.findings.entries, func(e *Entry) bool { return e.Kind == c.name })
}

// owned reports whether an edit is to what an operator made. A ClusterVersion marks all that it applies.
func (c *Checker) owned(edit invariant.Edit) bool {
	object := c.Get(sim.Key{Group: edit.Group, Kind: edit.Kind, Namespace: edit.Namespace, Name: edit.Name})
	return object != nil && slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return strings.Contains(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group, ".") && owner.Kind != "ClusterVersion"
	})
}
