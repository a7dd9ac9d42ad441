package orchestrator

import (
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/verbs"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/filter"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// inForce returns the release that the stored status names. It is nil if there is
// none, or the status came with a dump and its payload is not at hand.
func (c *controller) inForce() *payload.Release {
	stored := &c.version.cv.Status
	if len(stored.History) == 0 || stored.Desired.Image == "" {
		return nil
	}
	release := c.find(api.Update{Image: stored.Desired.Image})
	if release == nil || c.options.Own == nil && release.Hash != stored.VersionHash {
		return nil
	}
	return release
}

func (c *controller) inHistory(release *payload.Release) bool {
	return slices.ContainsFunc(c.version.cv.Status.History, func(entry api.UpdateHistory) bool { return entry.Image == release.Image })
}

// putInForce stores a new history entry, which is what accepts a release.
func (c *controller) putInForce(release *payload.Release, entry api.UpdateHistory) error {
	cv := c.version.cv
	entry.Version, entry.Image = release.Version, release.Image
	editor := status.Edit(cv.Status, c.kernel.Now(), &c.options.Seams.Sync)
	editor.Begin(entry, release.Hash)
	editor.Status.ObservedGeneration = cv.Generation
	editor.Status.Capabilities = filter.Enable(filter.Adopt(cv.Status.Capabilities, c.inForce(), release), cv.Spec.Capabilities)
	if c.request.cause != 0 {
		c.kernel.Because(c.request.cause)
	}
	err := c.write(editor.Status)
	if err != nil && !apierrors.IsConflict(err) {
		c.doubt = cv.ResourceVersion
		c.worker.assign(nil)
	}
	return err
}

// assign gives the worker the release in force, unless it is at work on just that.
func (c *controller) assign() error {
	cv, release, old := c.version.cv, c.inForce(), c.worker.work
	if release == nil {
		// Whatever comes into force from here on is news.
		c.announced = api.UpdateHistory{State: api.CompletedUpdate}
	}
	if release == nil || c.doubt != "" {
		c.worker.assign(nil)
		return nil
	}
	resumed := c.announce()
	if c.settings == nil {
		settings, err := readSettings(c.cluster.Dynamic)
		if err != nil {
			if old != nil && old.release != release {
				c.worker.assign(nil)
			}
			return err
		}
		c.settings = settings
	}
	goal := newGoal(cv, release, c.settings)
	c.worker.useProxy(c.settings.proxy)
	if old != nil && old.equal(goal) {
		return nil
	}
	next := &work{goal: goal, mode: updating, cause: c.accepted, resumed: old == nil && resumed}
	switch {
	case status.Installing(&cv.Status):
		next.mode = initializing
	case status.Updating(&cv.Status):
	case old == nil || old.release != release:
		next.mode = reconciling
	default:
		next.cause = c.kernel.Cause()
	}
	if failing := api.FindCondition(cv.Status.Conditions, api.Failing); next.resumed && failing.Status == metav1.ConditionTrue {
		next.knownFailure = failing.Message
	}
	c.worker.assign(next)
	return nil
}

// announce tells the trace what has become of the history, whether the process
// learned that from the reply to its write or only later. It reports whether the
// release in force is the one that it was before.
func (c *controller) announce() (same bool) {
	history, last := c.version.cv.Status.History, c.announced
	newest := history[0]
	c.announced = newest
	same = last.Image == newest.Image && last.StartedTime.Equal(&newest.StartedTime)
	switch {
	case !newest.Verified:
		c.accepted = 0
	case last.State == "":
		c.accepted = c.earlierAcceptance(newest)
	case !same && newest.State != api.CompletedUpdate:
		c.accepted = c.record(verbs.UpdateAccepted, newest.Version, c.request.cause)
	case same && last.State != newest.State:
		c.record(verbs.UpdateCompleted, newest.Version, 0)
	}
	return same || last.State == ""
}

// earlierAcceptance finds the event with which an earlier process accepted an
// unfinished update, so that explanations reach back across a restart. It bears on
// the trace alone.
func (c *controller) earlierAcceptance(entry api.UpdateHistory) sim.EventID {
	if entry.State == api.CompletedUpdate {
		return 0
	}
	trace := c.kernel.Trace()
	for id := sim.EventID(trace.Len()); id > 0; id-- {
		if event := trace.Event(id); event.Key == versionKey && strings.HasPrefix(event.Verb, "Update") {
			if event.Verb == verbs.UpdateAccepted && event.Note == entry.Version {
				return id
			}
			if event.Verb != verbs.UpdateRefused {
				break
			}
		}
	}
	return c.record(verbs.UpdateAccepted, entry.Version, 0)
}
