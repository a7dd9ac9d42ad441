package rules

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/machineconfig"
	"github.com/upsim/upsim/sim"
)

// The annotations of a node's update.
const (
	currentConfig = machineconfig.CurrentConfig
	desiredConfig = machineconfig.DesiredConfig
	state         = machineconfig.State
	reason        = machineconfig.Reason
	desiredDrain  = machineconfig.DesiredDrain
	appliedDrain  = machineconfig.AppliedDrain
	drainStarted  = "upsim/drain-started"
	rebootAsked   = "upsim/reboot-asked"
	oldBootID     = "upsim/old-boot-id"
)

// A node that is targeted asks for its drain after a time between these.
const shortestPreparation, longestPreparation = 5 * time.Second, 10 * time.Second

var updateInProgress = corev1.Taint{Key: "UpdateInProgress", Effect: corev1.TaintEffectPreferNoSchedule}

type node struct{ *corev1.Node }

func (n node) get(annotation string) string { return n.Annotations[annotation] }

func (n node) updating() bool { return machineconfig.Updating(n.Node) }

func (n node) degraded() bool { return machineconfig.Degraded(n.Node) }

// broken reports whether it is degraded for another reason than its drain.
func (n node) broken() bool {
	return n.degraded() && n.get(desiredDrain) == n.get(appliedDrain) && n.get(drainStarted) == ""
}

func (n node) tainted() bool { return slices.Contains(n.Spec.Taints, updateInProgress) }

func (n node) draining() bool { return n.Spec.Unschedulable && n.get(drainStarted) != "" }

func (n node) rebooted() bool {
	return n.get(rebootAsked) != "" && n.get(oldBootID) != n.Status.NodeInfo.BootID && kube.NodeReady(n.Node)
}

func (n node) unavailable() bool {
	return !kube.NodeReady(n.Node) || n.Spec.Unschedulable || n.updating() && !n.degraded() || slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return (c.Type == corev1.NodeDiskPressure || c.Type == corev1.NodeNetworkUnavailable) && c.Status != corev1.ConditionFalse
	})
}

// nodeUpdate is what one life of the process has done to a node that it targeted.
type nodeUpdate struct {
	targeted time.Duration
	cordons  int
	// told has the verbs of the trace's events about it.
	told  []string
	drain *drain
}

func (p *pools) nodeChanged(old, updated *corev1.Node) {
	p.rest.changed()
	if updated != nil && !(node{updated}).updating() {
		p.idle[updated.ResourceVersion] = 0
	}
	if old == nil {
		return
	}
	if updated != nil && !maps.Equal(old.Labels, updated.Labels) {
		p.regrouped = p.now()
	}
	u := p.updates[old.Name]
	if u == nil {
		return
	}
	if updated == nil || !updated.Spec.Unschedulable {
		u.drain = nil
	}
	if updated != nil && (node{updated}).updating() {
		return
	}
	expected := []string{verbs.NodeTargeted, verbs.Cordoned, verbs.DrainStarted, verbs.Drained, verbs.Uncordoned, verbs.NodeUpdated}
	if p.Replace {
		expected = slices.Delete(expected, 4, 5)
	} else if p.alone() {
		expected = slices.Delete(expected, 1, 5)
	}
	p.timers.After(time.Millisecond, func() {
		if p.updates[old.Name] == u {
			delete(p.updates, old.Name)
			undisturbed := u.cordons <= 1 && p.calmSince(u.targeted) && (p.Replace || !kube.Nodes.Get(p.View, "", old.Name).Spec.Unschedulable)
			p.require(!undisturbed || slices.Equal(u.told, expected), kube.KeyOf(old), "the trace tells its update as %v", u.told)
		}
	})
}

// alone reports whether a node is rebooted with no drain.
func (p *pools) alone() bool {
	return !p.Replace && (p.SingleReplica || len(p.View.List(kube.Nodes.GroupKind, "")) == 1)
}

// nodeTold requires that each event of a node's update leads back to its start, and that to its pool.
func (p *pools) nodeTold(event sim.Event) {
	if event.Key.Kind != kube.Nodes.Kind {
		return
	}
	if u := p.updates[event.Key.Name]; u != nil && event.Verb != verbs.FailedToDrain {
		u.told = append(u.told, event.Verb)
	} else if d := p.drainOf(event.Key.Name); d != nil {
		p.require(event.Note != d.overdue, event.Key, "the trace repeats why its drain is overdue")
		d.overdue = event.Note
	}
	cause := p.causeOf(event)
	if event.Verb == verbs.NodeTargeted {
		// A node may leave its pool before the controller sees that it is targeted, which a stale cache puts off.
		u := p.updates[event.Key.Name]
		inPool := u != nil && p.regrouped < u.targeted && p.seesSince(u.targeted)
		p.require(cause.Key.Kind == api.MachineConfigPoolKind.Kind || !inPool, event.Key, "its update does not follow from its pool in the trace")
		return
	}
	p.require(p.followsTargeting(event), event.Key, "%s does not follow from its update in the trace", event.Verb)
}

func (p *pools) followsTargeting(event sim.Event) bool {
	cause := p.causeOf(event)
	for cause.Verb == verbs.Drained || cause.Verb == verbs.DrainStarted {
		cause = p.causeOf(cause)
	}
	return cause.Verb == verbs.NodeTargeted
}

// judgeNodeWrite requires that a write is one of the steps of an update, and that the node is ready for it.
func (p *pools) judgeNodeWrite(x kube.Exchange) {
	before, _ := x.Before.(*corev1.Node)
	sent, _ := x.Object.(*corev1.Node)
	key := x.Event.Key
	p.require(x.Verb == kube.Update && sent != nil && x.Event.Note != "", key, "got a request to %s from the pools, or one with no note", x.Verb)
	if sent != nil {
		p.judgeDoubt(x, node{sent})
	}
	if x.Event.Code >= http.StatusBadRequest || sent == nil {
		return
	}
	was, is := node{before}, node{sent}
	expected := node{&corev1.Node{TypeMeta: before.TypeMeta, ObjectMeta: before.ObjectMeta, Spec: before.Spec, Status: before.Status}}
	expected.Annotations = maps.Collect(maps.All(before.Annotations))
	var step string
	var allowed bool
	switch {
	case !was.updating() && is.updating():
		step, allowed = "targeted", p.target(expected, is)
	case was.tainted() != is.tainted() && maps.Equal(was.Annotations, is.Annotations) && is.get(state) != "Done", was.tainted() != is.tainted() && !p.isSpare(was):
		step, allowed = "tainted or untainted", p.taint(expected)
	case !is.updating():
		step, allowed = "marked as updated", p.finish(expected, is)
	case !was.draining() && is.Spec.Unschedulable && !p.alone():
		step, allowed = "cordoned", p.cordon(expected)
	case is.get(state) == "Degraded" && is.get(reason) != was.get(reason):
		step, allowed = "marked as degraded", was.draining() && p.drainAge(was, p.now()) > degradedAfter && strings.Contains(is.get(reason), is.Name)
		expected.Annotations[state], expected.Annotations[reason] = "Degraded", is.get(reason)
		if d := p.drainOf(is.Name); d != nil {
			p.require(d.overdue != "" && strings.HasSuffix(is.get(reason), d.overdue), key, "is degraded for a reason that the trace does not give")
		}
	default:
		step, allowed = "handed over", p.release(expected)
	}
	p.require(allowed, key, "was %s when it must not be", step)
	p.require(!was.updating() || p.followsTargeting(x.Event) || was.tainted() != is.tainted(), key, "was %s with the wrong cause in the trace", step)
	wrong := fieldpath.Paths(sent, expected.Node)
	p.require(len(wrong) == 0, key, "was %s with wrong values in %s", step, invariants.Listed(wrong))
}

// Each step changes a node as it must be, and reports whether it may be taken.

func (p *pools) target(n, sent node) (allowed bool) {
	allowed = !n.unavailable()
	running, target := sent.get(currentConfig), sent.get(desiredConfig)
	if of, _ := p.poolOf(n.Node); p.calmSince(p.now() - p.rest.retry) {
		if allowed = of != nil && p.next(of, p.count(of, n.Node)) == n.Name; allowed {
			running, target = of.running(n), of.Spec.Configuration.Name
		}
	}
	if p.Replace || !n.broken() {
		n.Annotations[state] = "Working"
		delete(n.Annotations, reason)
	}
	n.Annotations[currentConfig], n.Annotations[desiredConfig] = running, target
	n.untaint()
	p.updates[n.Name] = &nodeUpdate{targeted: p.now()}
	return allowed
}

func (n node) untaint() {
	n.Spec.Taints = slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(taint corev1.Taint) bool { return taint == updateInProgress })
}

func (p *pools) taint(n node) (allowed bool) {
	of, _ := p.poolOf(n.Node)
	allowed = !p.calmSince(p.now()-p.rest.retry) || n.tainted() != (of != nil && of.pending(n)) && (of == nil || p.active(of))
	if n.tainted() {
		n.untaint()
	} else {
		n.Spec.Taints = append(slices.Clip(n.Spec.Taints), updateInProgress)
	}
	return allowed
}

// isSpare reports whether a node was surged for one that is still there.
func (p *pools) isSpare(n node) bool {
	return p.Replace && slices.ContainsFunc(kube.Nodes.List(p.View, ""), func(old *corev1.Node) bool { return p.Successor(old.Name) == n.Name })
}

func (p *pools) cordon(n node) (allowed bool) {
	allowed = p.Replace || !n.broken()
	if spare := kube.Nodes.Get(p.View, "", p.Successor(n.Name)); p.Replace && n.get(drainStarted) == "" && p.seesSince(p.now()-p.rest.retry) {
		allowed = spare != nil && kube.NodeReady(spare) && spare.Annotations[currentConfig] == n.get(desiredConfig) && !node{spare}.tainted()
	}
	n.Spec.Unschedulable, n.Annotations[desiredDrain] = true, "drain-"+n.get(desiredConfig)
	n.Annotations[drainStarted] = cmp.Or(n.get(drainStarted), p.date().UTC().Format(time.RFC3339))
	if u := p.updates[n.Name]; u != nil {
		allowed = allowed && p.now()-u.targeted >= shortestPreparation
		u.cordons++
		p.beginDrain(u, n)
	}
	return allowed
}

func (p *pools) release(n node) (allowed bool) {
	allowed = p.alone() && kube.NodeReady(n.Node) || n.draining() && p.drained(n)
	allowed = allowed && n.updating() && (p.Replace || !n.rebooted() && !n.broken())
	if u := p.updates[n.Name]; u != nil && n.get(appliedDrain) == "drain-"+n.get(desiredConfig) && p.calmSince(u.targeted) {
		return false // it was handed over before
	}
	n.Annotations[appliedDrain], n.Annotations[state] = "drain-"+n.get(desiredConfig), "Working"
	delete(n.Annotations, reason)
	if !p.Replace {
		n.Annotations[oldBootID], n.Annotations[rebootAsked] = n.Status.NodeInfo.BootID, p.date().UTC().Format(time.RFC3339)
	}
	return allowed
}

func (p *pools) finish(n, sent node) (allowed bool) {
	config := n.get(desiredConfig)
	if allowed = n.rebooted(); p.Replace {
		config, allowed = sent.get(desiredConfig), kube.NodeReady(n.Node) && p.isSpare(n)
		n.untaint()
	} else if n.get(drainStarted) != "" {
		n.Spec.Unschedulable = false
	}
	for _, annotation := range []string{reason, drainStarted, rebootAsked, oldBootID} {
		delete(n.Annotations, annotation)
	}
	maps.Copy(n.Annotations, map[string]string{
		currentConfig: config, desiredConfig: config, state: "Done", desiredDrain: "uncordon-" + config, appliedDrain: "uncordon-" + config,
	})
	return allowed
}

// judgeStall requires that a node which is being updated has something to wait for.
func (p *pools) judgeStall(n node) {
	handedOver := n.get(appliedDrain) == "drain-"+n.get(desiredConfig)
	var due bool
	switch spare := kube.Nodes.Get(p.View, "", p.Successor(n.Name)); {
	case !n.updating():
	case p.Replace:
		due = p.Successor(n.Name) == "" || !handedOver && !n.draining() && spare != nil && kube.NodeReady(spare)
	case n.broken():
	case handedOver:
		due = n.rebooted()
	case p.alone():
		due = kube.NodeReady(n.Node)
	default:
		due = !n.draining()
	}
	p.require(!due, kube.KeyOf(n.Node), "waits for nothing, and its update does not go on")
}

// judgeDoubt requires that a write which may have targeted a node unseen is not repeated before the cache must show what became of it.
func (p *pools) judgeDoubt(x kube.Exchange, sent node) {
	if until, idle := p.idle[sent.ResourceVersion]; idle && sent.updating() {
		p.require(p.now() >= until, x.Event.Key, "was targeted again while the fate of the last try was unknown")
		if x.Err != nil && !apierrors.IsConflict(x.Err) {
			p.idle[sent.ResourceVersion] = p.now() + cacheLag
		}
	}
}
