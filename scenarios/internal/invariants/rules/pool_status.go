package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

func (p *pools) judgePoolWrite(x kube.Exchange) {
	key := x.Event.Key
	p.require(x.Verb == kube.UpdateStatus && x.Event.Note != "", key, "got a request to %s, or one with no note", x.Verb)
	if x.Event.Code >= http.StatusBadRequest {
		return
	}
	p.require(len(x.Changes) > 0 || !p.calmSince(p.now()-p.rest.retry), key, "had its status written to no effect")
	old, of := parsed[api.MachineConfigPool](&unstructured.Unstructured{Object: with(treeOf(x.Before), "spec", nil)}), p.byName[key.Name]
	for _, condition := range of.Status.Conditions {
		was := api.FindCondition(old.Status.Conditions, condition.Type)
		moved := !condition.LastTransitionTime.Equal(&was.LastTransitionTime)
		p.require(was.Status == condition.Status && !moved || condition.LastTransitionTime.Time.Equal(p.date()) && was.Status != condition.Status,
			key, "%s has the wrong lastTransitionTime", condition.Type)
	}
	if old.Status.Configuration != of.Status.Configuration && p.seesSince(p.now()-p.rest.retry) {
		c := p.count(of, nil)
		p.require(c.done && c.status.UnavailableMachineCount == 0, key, "reports its new configuration before all its nodes are back with it")
	}
}

func (p *pools) judgePoolStatus(of *pool, c tally) {
	key, actual := of.key(), of.Status
	expected := c.status
	expected.ObservedGeneration, expected.Configuration = of.Generation, actual.Configuration
	if c.done {
		expected.Configuration = of.Spec.Configuration
	}
	actual.Conditions = nil
	wrong := fieldpath.Paths(&actual, &expected)
	p.require(len(wrong) == 0, key, "has a wrong status, in %s", invariants.Listed(wrong))

	var degraded string
	if first := slices.IndexFunc(c.machines, node.degraded); first >= 0 && c.status.DegradedMachineCount == 1 {
		degraded = c.machines[first].Name
	}
	for _, condition := range []struct {
		name  string
		holds bool
		words string
	}{
		{api.PoolUpdated, c.done, of.Spec.Configuration.Name},
		{api.PoolUpdating, !c.done && !of.Spec.Paused && !of.invalid, cmp.Or(p.awaited(of), of.Spec.Configuration.Name)},
		{api.PoolNodeDegraded, c.status.DegradedMachineCount > 0, degraded},
		{api.Degraded, c.status.DegradedMachineCount > 0 || of.invalid || c.overlaps, ""},
	} {
		found := api.FindCondition(of.Status.Conditions, condition.name)
		right := found.Status == metav1.ConditionFalse && found.Message == ""
		if condition.holds {
			right = found.Status == metav1.ConditionTrue && strings.Contains(found.Message, condition.words)
		}
		p.require(right, key, "%s should be %t, and is %q: %s", condition.name, condition.holds, found.Status, found.Message)
	}
}
