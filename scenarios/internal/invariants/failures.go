package invariants

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

var blamedOperators = regexp.MustCompile(`[Cc]luster operators? ([\w.-]+(?:, [\w.-]+)*) (?:is|are) (\w+)`)

// waitAsFailure finds something that Failing=True blames and that is only a wait.
func (s *statusJudge) waitAsFailure(t *target, failing condition) finding {
	f := finding{advice: "Failing is for failures. A wait within its deadline belongs in Progressing."}
	recently := s.now() - onePass
	blinded := s.disturbed(recently-staleness, blindingFaults)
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
			case blamed[2] == "updating" || !h.unavailable.since(recently) && !h.degraded.since(recently):
				f.message = "reported a failure for operator " + name + ", which was only updating" + says
			case !h.unavailable.since(recently) && conditionOf(s.updates.version, api.Progressing).reason != "MultipleErrors" &&
				!strings.Contains(blamed[1], ",") && s.now() < s.earliestWait(t, i)+grace-time.Minute:
				f.message = fmt.Sprintf("reported a failure for operator %s when it had been degraded for %s, within its 40 minutes of grace%s", name, lasting(s.now()-h.degraded.from), says)
				f.causes = []sim.EventID{h.event}
			}
		}
	}
	for i := range t.tasks {
		key := t.tasks[i].Key
		if kindOf(key) != kube.Deployments.GroupKind || blinded || !t.blames(failing.message, key) {
			continue
		}
		at, ever := s.troubled[key]
		if w := s.census.byKey[key]; w != nil && (!ever || at < recently) && !failedDeployment(w.object) && !blamesServer(failing) && w.changed != 0 {
			f.message, f.causes = "reported a failure for "+key.String()+", which was only rolling out"+says, []sim.EventID{w.changed}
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
func (s *statusJudge) earliestWait(t *target, i int) time.Duration {
	h := s.operators[t.tasks[i].Key.Name]
	passed := h.degraded.from - onePass
	if !h.settled.ever || h.settled.from > passed || s.failing > passed || s.disturbed(passed-staleness, blindingFaults) {
		return t.accepted.at
	}
	for _, k := range t.operators {
		task, other := &t.tasks[k], s.operators[t.tasks[k].Key.Name]
		inTheWay := k == i || task.stage < t.tasks[i].stage || k < i && task.Component == t.tasks[i].Component
		if inTheWay && (!task.done || task.reported > passed || k != i && other != nil && (other.unavailable.since(passed) || other.degraded.since(passed))) {
			return t.accepted.at
		}
	}
	return max(passed, t.accepted.at)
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
func (s *statusJudge) mute(since time.Duration) bool {
	w := s.orchestratorWorkload()
	return w != nil && (w.serving == 0 || w.newestPod > since) || s.disturbed(since, blindingFaults)
}

// checkRefusalNamed requires that a write which has long been refused is reported as a failure.
func (s *statusJudge) checkRefusalNamed(i int) {
	task := &s.updates.target.tasks[i]
	r := task.refusal
	if r == nil || r.last.Event.At-r.first.At < longAgo || s.now()-r.last.Event.At > onePass || s.mute(s.now()-longAgo) {
		return
	}
	if failing := conditionOf(s.updates.version, api.Failing); failing.status != isTrue || !mentions(failing.message, task.Key.Name) {
		s.reportSilence(task.Key, "has been refused", r.first.At, r.first.ID, r.last.Event.ID)
	}
}

// checkOperatorNamed requires that status names the first operator that holds
// the update, once it has for long. With a name, only that operator is judged.
func (s *statusJudge) checkOperatorNamed(name string) {
	t := s.updates.target
	if t == nil {
		return
	}
	reached := t.accepted.at
	for _, i := range t.operators {
		task, h := &t.tasks[i], s.operators[t.tasks[i].Key.Name]
		if h == nil || !s.updates.managed(task.Manifest) {
			continue
		}
		if h.settled.now && task.done {
			reached = max(reached, task.reported, h.settled.from)
			continue
		}
		state, since := "has not reported its new version", reached
		if h.unavailable.now {
			state, since = "has been unavailable", max(reached, h.unavailable.from)
		} else if h.degraded.now {
			state, since = "has been degraded", max(reached, h.degraded.from)
		}
		if name != "" && name != task.Key.Name || s.now()-since < longAgo || s.mute(s.now()-longAgo) {
			return
		}
		failing := conditionOf(s.updates.version, api.Failing)
		named := mentions(failing.message+" "+conditionOf(s.updates.version, api.Progressing).message, task.Key.Name)
		overdue := !h.settled.now && s.now()-since > grace+longAgo && !s.mute(s.now()-grace-longAgo)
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

func (s *statusJudge) reportSilence(key sim.Key, state string, since time.Duration, causes ...sim.EventID) {
	failing := conditionOf(s.updates.version, api.Failing)
	s.report(finding{
		subject: versionKey.String(), topic: key.String(), since: &since, causes: causes,
		message: fmt.Sprintf("status does not report that %s %s for %s: Failing is %s%s, and Progressing says %q",
			key, state, lasting(s.now()-since), cmp.Or(failing.status, "absent"), failing.account(), conditionOf(s.updates.version, api.Progressing).message),
		advice: "Status must name what holds an update, and set Failing once that is more than a wait.",
	})
}
