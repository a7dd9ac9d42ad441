package orchestrator

import (
	"fmt"
	"time"

	"github.com/upsim/upsim/internal/verbs"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/precondition"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// fetchTime is how long it takes to retrieve a release.
var fetchTime = sim.Range{Min: time.Second, Max: 3 * time.Second}

// settleTime is how long after a change a request is judged again.
const settleTime = 10 * time.Millisecond

// request follows spec.desiredUpdate while it asks for a release not in force.
type request struct {
	// update is the zero value when there is no such request.
	update    api.Update
	cause     sim.EventID
	fetchedAt time.Duration
	// judge lasts as long as the process.
	judge seams.Judge
	// told is the last refusal of this request that the trace has.
	told string

	// lastWrite is the newest write to the ClusterVersion by someone else.
	lastWrite sim.EventID
	// lastChange is when something that bears on the verdict last changed.
	lastChange time.Duration
}

// requested returns spec.desiredUpdate, or the zero value if it asks for nothing new.
func requested(cv *api.ClusterVersion) api.Update {
	update, desired := cv.Spec.DesiredUpdate, cv.Status.Desired
	if update == nil || update.Image == "" && update.Version == "" || names(*update, desired.Version, desired.Image) {
		return api.Update{}
	}
	return *update
}

func names(update api.Update, version, image string) bool {
	if update.Image != "" {
		return update.Image == image
	}
	return update.Version == version
}

// unsettled takes note of a new request, and reports whether the sync is put off.
// It is if a verdict is due at an instant of change, since more writes of the
// same instant may follow.
func (c *controller) unsettled() bool {
	r, now := &c.request, c.kernel.Elapsed()
	if update := requested(c.version.cv); update != r.update {
		r.update, r.cause, r.told = update, r.lastWrite, ""
		r.fetchedAt = now + fetchTime.Draw(c.actor.Rand())
		c.alarm.Stop()
	}
	if r.update == (api.Update{}) {
		return false
	}
	putOff := now >= r.fetchedAt && r.lastChange == now
	if putOff || now < r.fetchedAt && !c.alarm.Pending() {
		c.alarm.Stop()
		c.alarm = c.actor.After(max(r.fetchedAt-now, settleTime), c.wake)
	}
	return putOff
}

// judge sets ReleaseAccepted, and returns the requested release if it may be put
// in force. unread is the error, if any, that kept the objections from being known.
func (c *controller) judge(editor *status.Editor, objections []precondition.Objection, unread error) (target *payload.Release, risks string) {
	r := &c.request
	if r.update == (api.Update{}) {
		if accepted := editor.Get(api.ReleaseAccepted).Status; accepted != "" && accepted != metav1.ConditionTrue {
			editor.Loaded()
		}
		return nil, ""
	}
	about := fmt.Sprintf("version=%q image=%q", r.update.Version, r.update.Image)
	pending := func(reason, message string) {
		editor.Set(api.ReleaseAccepted, metav1.ConditionUnknown, reason, message)
	}
	refuse := func(reason, step, cause string) {
		editor.Set(api.ReleaseAccepted, metav1.ConditionFalse, reason, step+" "+about+": "+cause)
		if cause != r.told {
			r.told = cause
			c.kernel.Because(c.record(verbs.UpdateRefused, cause, r.cause))
		}
	}
	release := c.find(r.update)
	switch {
	case status.Installing(&editor.Status) && c.inForce() != nil:
		pending("RetrievePayload", "Waiting for the install to finish before retrieving payload "+about)
	case c.kernel.Elapsed() < r.fetchedAt:
		pending("RetrievePayload", "Retrieving and verifying payload "+about)
	case release == nil:
		refuse("RetrievePayload", "Retrieving payload failed", "there is no such release")
	case r.update.Version != "" && r.update.Version != release.Version:
		refuse("VerifyPayloadVersion", "Verifying payload failed", fmt.Sprintf("the image holds version %q", release.Version))
	default:
		refusal := r.judge(r.update, func() string {
			if unread != nil {
				pending("PreconditionChecks", fmt.Sprintf("Still retrying to read what the preconditions need for payload %s: %v", about, unread))
				return ""
			}
			cv := &api.ClusterVersion{Spec: c.version.cv.Spec, Status: editor.Status}
			options := precondition.Options{AnyVersion: release.Plain, Seams: &c.options.Seams.Sync}
			accepted, message := precondition.Verdict(precondition.Check(cv, objections, release.Version, options), r.update.Force)
			if !accepted {
				return message
			}
			pending("RetrievePayload", "Retrieving and verifying payload "+about)
			target, risks = release, message
			return ""
		})
		if refusal != "" {
			refuse("PreconditionChecks", "Preconditions failed for payload loaded", refusal)
		}
	}
	return target, risks
}

// find returns the release that an update names, or nil if it cannot be had.
func (c *controller) find(update api.Update) *payload.Release {
	for _, release := range c.options.Releases {
		if names(update, release.Version, release.Image) {
			return release
		}
	}
	if own := c.options.Own; own != nil && names(update, own.Version, own.Image) {
		return own
	}
	return nil
}
