package openshift

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

var blamedOperators = regexp.MustCompile(`[Cc]luster operators? ([\w.-]+(?:, [\w.-]+)*) (?:is|are) (\w+)`)

// waitAsFailure finds something that Failing=True blames and that is only a wait.
func (s *statusChecker) waitAsFailure(t *target, failing condition) invariants.Finding {
	f := invariants.Finding{Advice: "Failing is for failures. A wait within its deadline belongs in Progressing."}
	recently := s.Now() - onePass
	blinded := s.Disturbed(recently-invariants.Staleness, faults.Blinds)
	if blinded {
		recently = 0 // status may be about any earlier time
	}
	says := fmt.Sprintf("; Failing says: %q", failing.message)
	for _, blamed := range blamedOperators.FindAllStringSubmatch(failing.message, -1) {
		for name := range strings.SplitSeq(blamed[1], ", ") {
			i, ours := t.index[sim.Key{Group: operatorKind.Group, Kind: operatorKind.Kind, Name: name}]
			h := s.operators[name]
			// Once a release is applied, any fault of an operator is a failure at once.
			if !ours || h == nil || !underWay(s.updates.version) || len(list(t.tasks[i].Object, "status", "versions")) == 0 {
				continue
			}
			switch {
			case blamed[2] == "updating" || !h.unavailable.Since(recently) && !h.degraded.Since(recently):
				f.Message = "reported a failure for operator " + name + ", which was only updating" + says
			case !h.unavailable.Since(recently) && conditionOf(s.updates.version, api.Progressing).reason != multipleErrors &&
				!strings.Contains(blamed[1], ",") && s.Now() < s.earliestWait(t, i)+grace-time.Minute:
				f.Message = fmt.Sprintf("reported a failure for operator %s when it had been degraded for %s, within its 40 minutes of grace%s", name, invariants.Lasting(s.Now()-h.degraded.From), says)
				f.Causes = []sim.EventID{h.event}
			}
		}
	}
	for i := range t.tasks {
		key := t.tasks[i].Key
		if invariants.KindOf(key) != kube.Deployments.GroupKind || blinded || !t.blames(failing.message, key) {
			continue
		}
		at, ever := s.troubled[key]
		if w := s.Workloads.ByKey[key]; w != nil && (!ever || at < recently) && !invariants.FailedDeployment(w.Object) && !blamesServer(failing) && w.Changed != 0 {
			f.Message, f.Causes = "reported a failure for "+key.String()+", which was only rolling out"+says, []sim.EventID{w.Changed}
		}
	}
	return f
}

// blames reports whether a message names an object, and not only a namesake of another kind.
func (t *target) blames(message string, key sim.Key) bool {
	name := key.Namespace + "/" + key.Name
	if !mentions(message, name) {
		return false
	}
	for i := range t.tasks {
		if other := t.tasks[i].Key; other.Kind != key.Kind && other.Namespace == key.Namespace && other.Name == key.Name {
			message = regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(other.Kind)+`\W+`+regexp.QuoteMeta(name)).ReplaceAllString(message, "")
		}
	}
	return mentions(message, name)
}

// blamesServer reports whether a failure may be that of a read, which leaves no trace.
func blamesServer(failing condition) bool {
	return strings.Contains(failing.message, "the server")
}

// earliestWait is the earliest that an orchestrator can have begun to wait for a
// degraded operator: when the update began, unless it must have passed it since.
func (s *statusChecker) earliestWait(t *target, i int) time.Duration {
	h := s.operators[t.tasks[i].Key.Name]
	passed := h.degraded.From - onePass
	if !h.settled.Ever || h.settled.From > passed || s.failing > passed || s.Disturbed(passed-invariants.Staleness, faults.Blinds) {
		return t.accepted.At
	}
	for _, k := range t.operators {
		task, other := &t.tasks[k], s.operators[t.tasks[k].Key.Name]
		inTheWay := k == i || task.stage < t.tasks[i].stage || k < i && task.Component == t.tasks[i].Component
		if inTheWay && (!task.done || task.reported > passed || k != i && other != nil && (other.unavailable.Since(passed) || other.degraded.Since(passed))) {
			return t.accepted.At
		}
	}
	return max(passed, t.accepted.At)
}

// mentions reports whether a message has a name, and not only a longer one.
func mentions(message, name string) bool {
	inName := func(c byte) bool { return c == '-' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
	for rest := message; ; {
		before, after, found := strings.Cut(rest, name)
		if !found {
			return false
		}
		if (before == "" || !inName(before[len(before)-1])) && (after == "" || !inName(after[0])) {
			return true
		}
		rest = after
	}
}

// mute reports whether the orchestrator may have been unable to report since then.
func (s *statusChecker) mute(since time.Duration) bool {
	w := s.updates.orchestratorWorkload()
	return w != nil && (w.Serving == 0 || w.NewestPod > since) || s.Disturbed(since, faults.Blinds)
}

// checkRefusalNamed requires that a write which has long been refused is reported as a failure.
func (s *statusChecker) checkRefusalNamed(i int) {
	task := &s.updates.target.tasks[i]
	r := task.refusal
	if r == nil || r.last.Event.At-r.first.At < invariants.LongAgo || s.Now()-r.last.Event.At > onePass || s.mute(s.Now()-invariants.LongAgo) {
		return
	}
	if failing := conditionOf(s.updates.version, api.Failing); failing.status != isTrue || !mentions(failing.message, task.Key.Name) {
		s.reportSilence(task.Key, "has been refused", r.first.At, r.first.ID, r.last.Event.ID)
	}
}

// checkOperatorNamed requires that status names the first operator that holds
// the update, once it has for long. With a name, only that operator is judged.
func (s *statusChecker) checkOperatorNamed(name string) {
	t := s.updates.target
	if t == nil {
		return
	}
	reached := t.accepted.At
	for _, i := range t.operators {
		task, h := &t.tasks[i], s.operators[t.tasks[i].Key.Name]
		if h == nil || !s.updates.managed(task.Manifest) {
			continue
		}
		if h.settled.Now && task.done {
			reached = max(reached, task.reported, h.settled.From)
			continue
		}
		state, since := "has not reported its new version", reached
		if h.unavailable.Now {
			state, since = "has been unavailable", max(reached, h.unavailable.From)
		} else if h.degraded.Now {
			state, since = "has been degraded", max(reached, h.degraded.From)
		}
		if name != "" && name != task.Key.Name || s.Now()-since < invariants.LongAgo || s.mute(s.Now()-invariants.LongAgo) {
			return
		}
		failing := conditionOf(s.updates.version, api.Failing)
		named := mentions(failing.message+" "+conditionOf(s.updates.version, api.Progressing).message, task.Key.Name)
		// The wait begins anew with a new object, and only when no task before it holds the pass.
		waited := max(since, h.created)
		for _, earlier := range t.tasks[:i] {
			if waited = max(waited, s.troubled[earlier.Key]); earlier.refusal != nil {
				waited = max(waited, earlier.refusal.last.Event.At)
			}
		}
		overdue := !h.settled.Now && s.Now()-waited > grace+invariants.LongAgo && !s.mute(s.Now()-grace-invariants.LongAgo)
		// Another failure may keep the orchestrator from getting this far.
		if failing.status == isTrue && !named && t.mentionedIn(failing.message) {
			return
		}
		if !named || overdue && failing.status != isTrue {
			s.reportSilence(task.Key, state, since, h.event)
		}
		return
	}
}

func (t *target) mentionedIn(message string) bool {
	for i := range t.tasks {
		if mentions(message, t.tasks[i].Key.Name) {
			return true
		}
	}
	return false
}

func (s *statusChecker) reportSilence(key sim.Key, state string, since time.Duration, causes ...sim.EventID) {
	failing := conditionOf(s.updates.version, api.Failing)
	s.Report(invariants.Finding{
		Subject: versionKey.String(), Topic: key.String(), Since: &since, Causes: causes,
		Message: fmt.Sprintf("status does not report that %s %s for %s: Failing is %s%s, and Progressing says %q",
			key, state, invariants.Lasting(s.Now()-since), cmp.Or(failing.status, "absent"), failing.account(), conditionOf(s.updates.version, api.Progressing).message),
		Advice: "Status must name what holds an update, and set Failing once that is more than a wait.",
	})
}
