package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
)

// Report is how far the work on the release in force has got.
type Report struct {
	// Applied is true once a pass has succeeded, and the release is only reconciled.
	Applied     bool
	Done, Total int
	Problems    []Problem
}

// Report sets Available, Failing and Progressing, and completes the history
// entry of a release that is applied. Equal reports give equal conditions.
func (e *Editor) Report(report Report) {
	version := e.Status.Desired.Version
	progressing, failurePrefix := metav1.ConditionTrue, "Unable to apply "
	if report.Applied {
		progressing, failurePrefix = metav1.ConditionFalse, "Error while reconciling "
		e.complete()
	} else if e.Get(api.Available).Status == "" {
		e.Set(api.Available, metav1.ConditionFalse, "", "")
	}

	failures, waits := only(report.Problems, Failure), only(report.Problems, Wait, SlowWait)
	if len(failures) > 0 {
		reason, summary := e.fail(failures, waits)
		e.Set(api.Progressing, progressing, reason, failurePrefix+version+": "+summary)
		return
	}
	if slow := only(waits, SlowWait); len(slow) == 0 {
		e.Set(api.Failing, metav1.ConditionFalse, "", "")
	} else if slow[0].State == "" {
		e.Set(api.Failing, metav1.ConditionUnknown, "SlowRollout", phrases(slow, waitPhrase))
	} else {
		e.Set(api.Failing, metav1.ConditionUnknown, "SlowClusterOperator", phrases(slow, waitPhrase))
	}
	if report.Applied {
		e.Set(api.Progressing, progressing, "", "Cluster version is "+version)
		return
	}
	reason, message := "", "Working towards "+version
	if report.Done > 0 {
		message += fmt.Sprintf(": %d of %d done (%d%% complete)", report.Done, report.Total, report.Done*100/report.Total)
	}
	if len(waits) > 0 {
		// Waits of several kinds are not errors, so the first gives the reason.
		reason, _ = fold(slices.DeleteFunc(slices.Clone(waits), func(p Problem) bool { return p.Reason != waits[0].Reason || p.State == "" }))
		if reason == "" {
			reason = waits[0].Reason
		}
		message += ", " + phrases(waits, waitPhrase)
	}
	e.Set(api.Progressing, progressing, reason, message)
}

// fail sets Failing, and returns what Progressing should say.
func (e *Editor) fail(failures, waits []Problem) (reason, summary string) {
	reason, messages := fold(failures)
	_, waiting := fold(waits)
	listed := e.seams.ListAsFailing(messages, waiting)
	retrying := "still retrying, failing since " + e.since(api.Failing, metav1.ConditionTrue).UTC().Format(time.RFC3339)
	separator := "; "
	if len(listed) > 1 {
		separator = "\n"
	}
	e.Set(api.Failing, metav1.ConditionTrue, reason, List("Multiple errors are preventing progress:", listed)+separator+retrying)

	var remarks []string
	if len(waits) > 0 {
		remarks = append(remarks, "also "+phrases(waits, waitPhrase))
	}
	return reason, e.seams.Summarize(reason, slices.Concat(messages, remarks, []string{retrying}))
}

// ListAsFailing leaves what is only waited for out of the Failing condition.
func ListAsFailing(failures, _ []string) []string { return failures }

// Summarize says all that there is to say of a failure.
func Summarize(_ string, details []string) string { return strings.Join(details, "; ") }

func only(problems []Problem, severities ...Severity) []Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return !slices.Contains(severities, p.Severity) })
}
