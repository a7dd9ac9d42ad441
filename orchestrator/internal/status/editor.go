// Package status words the status of a ClusterVersion: its conditions, its
// history, and the problems of a pass. It reads and writes nothing.
package status

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
)

const maxHistory = 100

// Editor changes a status and leaves alone the slices that it started with.
type Editor struct {
	Status api.ClusterVersionStatus
	now    metav1.Time
	seams  *seams.Sync
}

// Edit starts from a stored status.
func Edit(stored api.ClusterVersionStatus, now time.Time, seams *seams.Sync) *Editor {
	stored.Conditions = slices.Clone(stored.Conditions)
	return &Editor{Status: stored, now: metav1.NewTime(now.Truncate(time.Second)), seams: seams}
}

// Get returns a condition, whose Status is empty if it is absent.
func (e *Editor) Get(conditionType string) api.Condition {
	return api.FindCondition(e.Status.Conditions, conditionType)
}

// Set adds or changes a condition. Its time moves only with its status.
func (e *Editor) Set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	next := api.Condition{Type: conditionType, Status: status, LastTransitionTime: e.since(conditionType, status), Reason: reason, Message: message}
	if i := slices.IndexFunc(e.Status.Conditions, func(c api.Condition) bool { return c.Type == conditionType }); i >= 0 {
		e.Status.Conditions[i] = next
		return
	}
	e.Status.Conditions = append(e.Status.Conditions, next)
}

// Remove drops a condition.
func (e *Editor) Remove(conditionType string) {
	e.Status.Conditions = slices.DeleteFunc(e.Status.Conditions, func(c api.Condition) bool { return c.Type == conditionType })
}

func (e *Editor) since(conditionType string, status metav1.ConditionStatus) metav1.Time {
	if old := e.Get(conditionType); old.Status == status && !old.LastTransitionTime.IsZero() {
		return old.LastTransitionTime
	}
	return e.now
}

// Loaded says that nothing but the release in force is asked for.
func (e *Editor) Loaded() {
	e.Set(api.ReleaseAccepted, metav1.ConditionTrue, "PayloadLoaded",
		fmt.Sprintf(`Payload loaded version=%q image=%q architecture="amd64"`, e.Status.Desired.Version, e.Status.Desired.Image))
}

// Begin puts a release in force. An open predecessor is closed, and stays Partial.
func (e *Editor) Begin(entry api.UpdateHistory, hash string) {
	entry.State, entry.StartedTime = api.PartialUpdate, e.now
	history := append([]api.UpdateHistory{entry}, e.Status.History...)
	if len(history) > 1 && history[1].CompletionTime == nil {
		history[1].CompletionTime = &e.now
	}
	if len(history) > maxHistory {
		// The oldest entry stays: it says what was installed.
		history = append(history[:maxHistory-1], history[len(history)-1])
	}
	e.Status.History = history
	e.Status.Desired = api.Release{Version: entry.Version, Image: entry.Image}
	e.Status.VersionHash = hash
	e.Loaded()
	e.Report(Report{})
}

// complete closes the newest history entry.
func (e *Editor) complete() {
	if Updating(&e.Status) {
		e.Status.History = slices.Clone(e.Status.History)
		e.Status.History[0].State, e.Status.History[0].CompletionTime = api.CompletedUpdate, &e.now
	}
	e.Set(api.Available, metav1.ConditionTrue, "", "Done applying "+e.Status.Desired.Version)
}

// Updating reports whether the release in force has yet to be applied in full.
func Updating(status *api.ClusterVersionStatus) bool {
	return len(status.History) > 0 && status.History[0].State != api.CompletedUpdate
}

// Installing reports whether the cluster is still getting its first release.
// One that was asked for, and so verified, is an update even if it is the first.
func Installing(status *api.ClusterVersionStatus) bool {
	return len(status.History) == 1 && Updating(status) && !status.History[0].Verified
}
