package invariants

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// futileWrites is how many writes to no effect make a loop. A restarted process may send one or two.
const futileWrites = 3

// unrest is what was done to one subject in the quiet minutes.
type unrest struct {
	subject string
	// changes are the writes that took effect, and futile those that did not.
	changes, futile []sim.EventID
	// podsMade counts the changes that were new pods.
	podsMade int
	// fields are those that the first change and the first futile write were about.
	changed, differing []string
	// echo is set while all changes are of the kind that only follows others.
	echo bool
}

// judgedQuiet reports whether the run had quiet minutes in which all should be at rest.
func (p *Panel) judgedQuiet() bool {
	return p.quiet && (p.outcome == invariant.Completed || p.outcome == invariant.Blocked)
}

// quiescent holds when, once settled, no object changes and no write is sent
// again and again to no effect.
func quiescent(j *judge) {
	var (
		all       []*unrest
		bySubject map[string]*unrest
	)
	j.atSettled(func() { all, bySubject = nil, map[string]*unrest{} })
	j.OnRequest(func(exchange kube.Exchange) {
		if !j.judgedQuiet() {
			return
		}
		if exchange.Kind == kube.Pods.GroupKind && exchange.Verb == kube.Create && refused(exchange.Event) {
			return // a controller is right to keep trying, and recovers reports the missing pod
		}
		subject := exchange.Event.Key.String()
		if len(exchange.Changes) > 0 && exchange.Verb != kube.Evict {
			subject = j.census.subjectOf(exchange.Changes[0].Latest())
		} else if exchange.Before != nil {
			subject = j.census.subjectOf(exchange.Before)
		}
		u := bySubject[subject]
		if u == nil {
			u = &unrest{subject: subject, echo: true}
			all, bySubject[subject] = append(all, u), u
		}
		u.note(exchange)
	})
	j.AtEnd(func() {
		if !j.judgedQuiet() {
			return
		}
		j.Checked("cluster")
		restless := slices.DeleteFunc(all, func(u *unrest) bool { return len(u.changes) == 0 && len(u.futile) < futileWrites })
		if slices.ContainsFunc(restless, func(u *unrest) bool { return !u.echo }) {
			restless = slices.DeleteFunc(restless, func(u *unrest) bool { return u.echo })
		}
		broken := map[string]bool{}
		for _, w := range j.census.byKey { // any order
			if len(restless) > 0 && w.old && !w.wholeAtStart && !w.whole() {
				broken[w.subject] = true
			}
		}
		for _, u := range restless {
			f := u.describe(j.Panel)
			if f.warning = broken[u.subject]; f.warning {
				f.message += "; it was not whole before the update"
			}
			j.report(j.excused(f))
		}
	})
}

func (u *unrest) note(exchange kube.Exchange) {
	status := exchange.Verb == kube.UpdateStatus || exchange.Verb == kube.PatchStatus
	if len(exchange.Changes) == 0 {
		if u.futile = append(u.futile, exchange.Event.ID); len(u.futile) == futileWrites {
			u.echo = false
			if exchange.Before != nil && exchange.Object != nil {
				u.differing = differingFields(exchange.Before, exchange.Object)
			}
		}
		return
	}
	change := exchange.Changes[0]
	if len(u.changes) == 0 && change.Old != nil && change.New != nil {
		u.changed = slices.DeleteFunc(fieldpath.Paths(change.Old, change.New), func(path string) bool { return !status && isBookkeeping(path) || isServerMetadata(path) })
	}
	u.changes = append(u.changes, exchange.Event.ID)
	if change.Kind == kube.Pods.GroupKind && change.Old == nil {
		u.podsMade++
	}
	u.echo = u.echo && (change.Kind == kube.EndpointSlices.GroupKind || status && (change.Kind == kube.Budgets.GroupKind || change.Kind == kube.Nodes.GroupKind))
}

func (u *unrest) describe(p *Panel) finding {
	window := lasting(p.now() - p.settled.at)
	f := finding{subject: u.subject}
	events := u.changes
	switch {
	case u.podsMade > 0:
		f.message = fmt.Sprintf("had %s made anew in the %s after the cluster had settled, with no change asked for", counted(u.podsMade, "pod"), window)
		f.advice = "Something keeps replacing these pods. The causes show who deletes them, and why."
		events = slices.DeleteFunc(slices.Clone(events), func(id sim.EventID) bool {
			event := p.event(id)
			return !telling(event) || event.Actor == "kubelet"
		})
	case len(u.changes) > 0:
		first := p.event(u.changes[0])
		f.message = joined(": ", fmt.Sprintf("was changed %s in the %s after the cluster had settled, first by %s", counted(len(u.changes), "time"), window, first.Actor), listed(u.changed))
		f.advice = "Two writers may be undoing each other, or one writes a new value on every pass. Give each field one owner."
	default:
		events = u.futile
		last := p.event(events[len(events)-1])
		f.message = fmt.Sprintf("was written %d times to no effect by %s in the %s after the cluster had settled", len(events), last.Actor, window)
		f.advice = "The writer compares a field that the server defaults or keeps. Default it before comparing, or set it in the manifest."
		switch {
		case last.Code >= 400:
			f.message += "; it is refused: " + last.Note
			f.advice = "Remove the cause of the refusal."
		case last.Note != "":
			f.message += "; what keeps differing: " + strings.TrimPrefix(last.Note, "differs in ")
		case len(u.differing) > 0:
			f.message += "; what keeps differing: " + listed(u.differing)
		}
	}
	const shown = 4
	f.since, f.causes = new(p.event(events[0]).At), events[:min(len(events), shown)]
	return f
}
