package general

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/progress"
	"github.com/upsim/upsim/sim"
)

// futileWrites is how many writes to no effect make a loop. A restarted process may send one or two.
const futileWrites = 3

// hotLoop is as many for a real program, which may well write once at each resync or poll: one every 15 s.
const hotLoop = 120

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

// quiescent holds when, once settled, no object changes and no write is sent
// again and again to no effect.
func quiescent(c *invariants.Checker) {
	var (
		all       []*unrest
		bySubject map[string]*unrest
		// scheduled is set once routine work has been seen, which others then follow.
		scheduled bool
	)
	c.AtSettled(func() { all, bySubject = nil, map[string]*unrest{} })
	c.OnRequest(func(exchange kube.Exchange) {
		if !c.JudgedQuiet() {
			return
		}
		if exchange.Kind == kube.Pods.GroupKind && exchange.Verb == kube.Create && invariants.Refused(exchange.Event) {
			return // a controller is right to keep trying, and recovers reports the missing pod
		}
		if routine(c.Monitor, exchange) {
			scheduled = true
			return
		}
		subject := exchange.Event.Key.String()
		if len(exchange.Changes) > 0 && exchange.Verb != kube.Evict {
			subject = c.Workloads.SubjectOf(exchange.Changes[0].Latest())
		} else if exchange.Before != nil {
			subject = c.Workloads.SubjectOf(exchange.Before)
		}
		u := bySubject[subject]
		if u == nil {
			u = &unrest{subject: subject, echo: true}
			all, bySubject[subject] = append(all, u), u
		}
		u.note(exchange)
	})
	c.AtEnd(func() {
		if !c.JudgedQuiet() {
			return
		}
		c.Checked("cluster")
		restless := slices.DeleteFunc(all, func(u *unrest) bool { return len(u.changes) == 0 && len(u.futile) < futileWrites })
		if scheduled || slices.ContainsFunc(restless, func(u *unrest) bool { return !u.echo }) {
			restless = slices.DeleteFunc(restless, func(u *unrest) bool { return u.echo })
		}
		broken := map[string]bool{}
		for _, w := range c.Workloads.ByKey { // any order
			if len(restless) > 0 && w.Old && !w.WholeAtStart && !w.Whole() {
				broken[w.Subject] = true
			}
		}
		for _, u := range restless {
			f := u.describe(c.Monitor)
			switch resync := u.atResync(c.Monitor); {
			case resync && c.Event(u.futile[0]).Code == http.StatusConflict:
				continue // a create is one way to ask whether something exists
			case resync:
				f.Warning = true
			case broken[u.subject]:
				f.Warning, f.Message = true, f.Message+"; it was not whole before the update"
			}
			c.Report(c.Excused(f))
		}
	})
}

// atResync reports whether a real program only repeats a harmless write, and seldom.
func (u *unrest) atResync(mon *invariants.Monitor) bool {
	return len(u.changes) == 0 && len(u.futile) < hotLoop && !slices.ContainsFunc(u.futile, func(id sim.EventID) bool {
		event := mon.Event(id)
		exists := event.Verb == string(kube.Create) && event.Code == http.StatusConflict
		return !slices.Contains(mon.Programs, event.Actor) || event.Code >= http.StatusBadRequest && !exists
	})
}

func (u *unrest) note(exchange kube.Exchange) {
	status := exchange.Verb == kube.UpdateStatus || exchange.Verb == kube.PatchStatus
	if len(exchange.Changes) == 0 {
		if u.futile = append(u.futile, exchange.Event.ID); len(u.futile) == futileWrites {
			u.echo = false
			if exchange.Before != nil && exchange.Object != nil {
				u.differing = invariants.DifferingFields(exchange.Before, exchange.Object)
			}
		}
		return
	}
	change := exchange.Changes[0]
	if len(u.changes) == 0 && change.Old != nil && change.New != nil {
		u.changed = slices.DeleteFunc(fieldpath.Paths(change.Old, change.New), func(path string) bool {
			return !status && invariants.IsBookkeeping(path) || invariants.IsServerMetadata(path)
		})
	}
	u.changes = append(u.changes, exchange.Event.ID)
	if change.Kind == kube.Pods.GroupKind && change.Old == nil {
		u.podsMade++
	}
	u.echo = u.echo && (change.Kind == kube.EndpointSlices.GroupKind || status && (change.Kind == kube.Budgets.GroupKind || change.Kind == kube.Nodes.GroupKind || change.Kind.Kind == "ResourceQuota"))
}

func (u *unrest) describe(mon *invariants.Monitor) invariants.Finding {
	window := invariants.Lasting(mon.Now() - mon.SettledAt.At)
	f := invariants.Finding{Subject: u.subject}
	events := u.changes
	switch {
	case u.podsMade > 0:
		f.Message = fmt.Sprintf("had %s made anew in the %s after the cluster had settled, with no change asked for", invariants.Counted(u.podsMade, "pod"), window)
		f.Advice = "Something keeps replacing these pods. The causes show who deletes them, and why."
		events = slices.DeleteFunc(slices.Clone(events), func(id sim.EventID) bool {
			event := mon.Event(id)
			return !invariants.Telling(event) || event.Actor == "kubelet"
		})
	case len(u.changes) > 0:
		first := mon.Event(u.changes[0])
		f.Message = invariants.Joined(": ", fmt.Sprintf("was changed %s in the %s after the cluster had settled, first by %s", invariants.Counted(len(u.changes), "time"), window, first.Actor), invariants.Listed(u.changed))
		f.Advice = "Two writers may be undoing each other, or one writes a new value on every pass. Give each field one owner."
	default:
		events = u.futile
		last := mon.Event(events[len(events)-1])
		f.Message = fmt.Sprintf("was written %d times to no effect by %s in the %s after the cluster had settled", len(events), last.Actor, window)
		f.Advice = "The writer compares a field that the server defaults or keeps. Default it before comparing, or set it in the manifest."
		switch {
		case last.Code >= 400:
			f.Message += "; it is refused: " + last.Note
			f.Advice = "Remove the cause of the refusal."
		case last.Note != "":
			f.Message += "; the writer's reason: " + last.Note
		case len(u.differing) > 0:
			f.Message += "; what keeps differing: " + invariants.Listed(u.differing)
		}
	}
	const shown = 4
	f.Since, f.Causes = new(mon.Event(events[0]).At), events[:min(len(events), shown)]
	return f
}

// routine reports whether a request is one that a cluster at rest goes on making.
func routine(mon *invariants.Monitor, exchange kube.Exchange) bool {
	change := kube.Change{Kind: exchange.Kind, Old: exchange.Before, New: cmp.Or(exchange.Object, exchange.Before)}
	for _, made := range exchange.Changes {
		if made.Kind == exchange.Kind {
			change = made
		}
	}
	if pod, ok := change.Latest().(*corev1.Pod); ok {
		// Its Job may be gone already. A Job that is made again and again shows as such.
		owner := metav1.GetControllerOfNoCopy(pod)
		return owner != nil && owner.Kind == kube.Jobs.Kind && !mon.ByUpdater(exchange.Event)
	}
	return progress.Routine(change)
}
