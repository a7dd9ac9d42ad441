package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

type severity int

const (
	waiting severity = iota
	slow
	failing
	// unsure is a wait whose deadline may or may not have passed.
	unsure
)

// problem is a task that a pass found held.
type problem struct {
	*task
	hold     hold
	severity severity
}

func (o *orchestrator) problemOf(t *task, h hold, p *pass) problem {
	found := problem{t, h, unsure}
	switch overdue := p.start-t.wait.latest >= h.deadline; {
	case h.deadline == 0 || overdue && !h.slow:
		found.severity = failing
	case overdue:
		found.severity = slow
	case p.over-t.wait.earliest < h.deadline:
		found.severity = waiting
	}
	t.wait.failed = found.severity == failing && h.deadline > 0
	return found
}

// subject is what status calls a task.
func (p problem) subject() string {
	switch {
	case p.isOperator():
		return p.Key.Name
	case p.hold.reason == taskError:
		return strings.TrimPrefix(p.Key.Namespace+"/"+p.Key.Name, "/")
	}
	return p.Key.String()
}

func only(problems []problem, wanted func(problem) bool) []problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p problem) bool { return !wanted(p) })
}

// judgeReport compares the status and the trace with what a pass has found.
func (o *orchestrator) judgeReport(p *pass, problems []problem, done int) {
	if slices.ContainsFunc(problems, func(found problem) bool { return found.severity == unsure }) {
		return
	}
	failures := only(problems, func(found problem) bool { return found.severity == failing })
	waits := only(problems, func(found problem) bool { return found.severity != failing })
	for _, found := range problems {
		verb := map[bool]string{true: verbs.TaskFailed, false: verbs.TaskWaiting}[found.severity == failing]
		o.require(found.toldLate || found.told.Verb == verb && lacks(found.told.Note, found.subject(), found.hold.state, found.hold.detail) == "", found.Key,
			"is held by %s, and the trace's last word of it is not %s: %s", found.hold.reason, verb, found.told)
	}
	o.require((p.failed != "") == (len(failures) > 0 && !p.succeeded), versionKey, "a pass had %d failures, and the trace says of it: %q", len(failures), p.failed)

	status := o.version.Status
	applied := p.succeeded || p.mode == reconciling
	o.require(!p.succeeded || status.History[0].State == api.CompletedUpdate, versionKey, "a pass has succeeded, and the history does not say so")
	o.require(applied || status.History[0].CompletionTime == nil || status.History[0].CompletionTime.Time.Before(o.date().Add(p.start-o.now()+time.Second)),
		versionKey, "the update was completed by a pass that was held")
	progressing := api.Condition{Type: api.Progressing, Status: metav1.ConditionTrue}
	if applied {
		progressing.Status = metav1.ConditionFalse
	}
	if len(failures) > 0 {
		o.judgeFailures(progressing, failures, waits)
		return
	}
	failing := api.Condition{Type: api.Failing, Status: metav1.ConditionFalse}
	if overdue := only(waits, func(found problem) bool { return found.severity == slow }); len(overdue) > 0 {
		failing.Status, failing.Reason, failing.Message = metav1.ConditionUnknown, "SlowRollout", waitWords(overdue)
		if overdue[0].isOperator() {
			failing.Reason = "SlowClusterOperator"
		}
	}
	o.requireCondition(failing)
	if applied {
		progressing.Message = "Cluster version is " + status.Desired.Version
		o.requireCondition(progressing)
		return
	}
	progressing.Reason = reasonOf(only(waits, func(found problem) bool { return found.hold.reason == waits[0].hold.reason && found.isOperator() }))
	progressing.Reason = cmp.Or(progressing.Reason, waits[0].hold.reason)
	// Where it is not known how far earlier passes came, any count from this one's up will do.
	for count := max(done, o.done); ; count++ {
		progressing.Message = "Working towards " + status.Desired.Version
		if count > 0 {
			progressing.Message += fmt.Sprintf(": %d of %d done (%d%% complete)", count, len(o.tasks), 100*count/len(o.tasks))
		}
		progressing.Message += ", " + waitWords(waits)
		if o.done >= 0 || count >= len(o.tasks) || progressing.Message == api.FindCondition(status.Conditions, api.Progressing).Message {
			o.requireCondition(progressing)
			return
		}
	}
}

// causes counts the problems, and takes the operators that share a reason for one.
func causes(problems []problem) int {
	var distinct []string
	for _, found := range problems {
		if found.isOperator() {
			distinct = append(distinct, found.hold.reason)
		} else {
			distinct = append(distinct, found.Key.String())
		}
	}
	return len(set(distinct))
}

func reasonOf(problems []problem) string {
	switch {
	case len(problems) == 0:
		return ""
	case causes(problems) > 1:
		return "MultipleErrors"
	case len(problems) > 1:
		return "ClusterOperators" + strings.TrimPrefix(problems[0].hold.reason, "ClusterOperator")
	}
	return problems[0].hold.reason
}

func (o *orchestrator) judgeFailures(progressing api.Condition, failures, waits []problem) {
	conditions, version := o.version.Status.Conditions, o.version.Status.Desired.Version
	words := []string{"still retrying, failing since " + api.FindCondition(conditions, api.Failing).LastTransitionTime.UTC().Format(time.RFC3339)}
	for _, found := range failures {
		subject := found.subject()
		if found.isOperator() {
			subject = "operator " + subject + " is "
			if alike := only(failures, func(other problem) bool { return other.hold.reason == found.hold.reason }); len(alike) > 1 {
				subject = "operators " + subjects(alike) + " are "
			}
		}
		words = append(words, subject+found.hold.state, found.hold.detail)
	}
	o.requireWords(api.Condition{Type: api.Failing, Status: metav1.ConditionTrue, Reason: reasonOf(failures)}, words...)
	message := api.FindCondition(conditions, api.Failing).Message
	lines := strings.Split(message, "\n* ")
	o.require(slices.IsSorted(lines[1:]), versionKey, "Failing lists its causes in an order that could change for no reason: %s", message)
	listed := strings.Count(message, "\n* ")
	o.require(max(listed, 1) == causes(failures) && strings.Contains(message, "\n"+words[0]) == (listed > 0), versionKey, "Failing should have %d causes, and says: %s", causes(failures), message)

	if words = append(words, "Unable to apply "+version); progressing.Status == metav1.ConditionFalse {
		words[len(words)-1] = "Error while reconciling " + version
	}
	progressing.Reason = reasonOf(failures)
	o.requireWords(progressing, append(words, waitWords(waits))...)
}

func subjects(problems []problem) string {
	var names []string
	for _, found := range problems {
		names = append(names, found.subject())
	}
	return strings.Join(set(names), ", ")
}

func waitWords(waits []problem) string {
	alike := map[[2]string][]problem{}
	var phrases [][2]string
	for _, found := range waits {
		phrase := [2]string{"waiting on ", ""}
		if minutes := int(found.hold.deadline.Minutes()); found.severity == slow {
			phrase[1] = fmt.Sprintf(" over %d minutes which is longer than expected", minutes)
		} else if !found.hold.slow {
			phrase[0] = fmt.Sprintf("waiting up to %d minutes on ", minutes)
		}
		phrases, alike[phrase] = invariants.With(phrases, phrase), append(alike[phrase], found)
	}
	slices.SortFunc(phrases, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	var words []string
	for _, phrase := range phrases {
		words = append(words, phrase[0]+subjects(alike[phrase])+phrase[1])
	}
	return strings.Join(words, ", ")
}

// requireCondition compares a condition of the ClusterVersion with what it should be.
func (o *orchestrator) requireCondition(expected api.Condition) {
	o.requireWords(expected)
	message := api.FindCondition(o.version.Status.Conditions, expected.Type).Message
	o.require(message == expected.Message, versionKey, "%s has the wrong message: %q, not %q", expected.Type, message, expected.Message)
}

// requireWords is requireCondition for a message of which only parts are given.
func (o *orchestrator) requireWords(expected api.Condition, words ...string) {
	actual := api.FindCondition(o.version.Status.Conditions, expected.Type)
	o.require(actual.Status == expected.Status && actual.Reason == expected.Reason, versionKey, "%s has the wrong status or reason: %q for %q, not %q for %q: %s",
		expected.Type, actual.Status, actual.Reason, expected.Status, expected.Reason, actual.Message)
	missing := lacks(actual.Message, words...)
	o.require(missing == "", versionKey, "%s does not mention %q: %s", expected.Type, missing, actual.Message)
}
