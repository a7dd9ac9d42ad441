package orchestrator

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/filter"
	"github.com/upsim/upsim/orchestrator/internal/precondition"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// syncRetry spans the waits after a failed sync, which double.
var syncRetry = sim.Range{Min: time.Second, Max: 30 * time.Second}

// controller keeps the ClusterVersion: it judges requests, gives the worker the
// release in force, and writes what the worker reports. A sync never waits, so
// what it has read is still so when it writes.
type controller struct {
	*process
	worker *worker

	version      versionRecord
	surroundings surroundings
	// settings is nil until it has been read, and again after a change.
	settings *settings
	request  request
	// doubt is the resource version on which an acceptance was sent that may or may
	// not have been stored. Until that is known, no release is applied.
	doubt string
	// announced is the history entry that the trace last told of.
	announced api.UpdateHistory
	// accepted is the event of the acceptance of the release in force.
	accepted sim.EventID

	due     bool
	wakeUp  sim.Signal
	alarm   *sim.Timer
	writing bool
}

func newController(p *process, w *worker) *controller {
	c := &controller{process: p, worker: w, due: true, request: request{judge: p.options.Seams.Sync.NewJudge()}}
	c.version.client = p.cluster.Dynamic.Resource(api.ClusterVersions)
	c.surroundings = surroundings{
		cluster: p.cluster, unread: []sim.Key{gatesKey, acksKey}, operatorMoved: w.hurry,
	}
	w.reported = c.wake
	w.deleting = func(m *payload.Manifest) {
		c.surroundings.follow(m)
		c.wake()
	}
	return c
}

func (c *controller) wake() {
	c.due = true
	c.wakeUp.Notify()
}

func (c *controller) changed(key sim.Key) {
	switch {
	case key == versionKey && c.writing:
		return
	case key == versionKey:
		c.version.fresh, c.request.lastWrite = false, c.kernel.Cause()
	case isSetting(key):
		c.settings = nil
	case !c.surroundings.changed(key):
		return
	}
	c.request.lastChange = c.kernel.Elapsed()
	c.wake()
}

func (c *controller) run() {
	for delay := syncRetry.Min; ; {
		c.due = false
		timeout := sim.Forever
		if err := c.sync(); err != nil {
			timeout, delay = delay, min(2*delay, syncRetry.Max)
		} else {
			delay = syncRetry.Min
		}
		if !c.due {
			c.wakeUp.Wait(c.kernel, timeout)
		}
	}
}

func (c *controller) sync() error {
	if err := c.version.refresh(); err != nil {
		return err
	}
	if c.version.cv == nil {
		c.worker.assign(nil)
		return nil
	}
	if c.version.cv.ResourceVersion != c.doubt {
		c.doubt = ""
	}
	if own := c.options.Own; own != nil && c.inForce() == nil && !c.inHistory(own) {
		if err := c.putInForce(own, api.UpdateHistory{}); err != nil {
			return err
		}
	}
	assignErr := c.assign()
	if c.unsettled() {
		return assignErr
	}

	editor := status.Edit(c.version.cv.Status, c.kernel.Now(), &c.options.Seams.Sync)
	editor.Status.ObservedGeneration = c.version.cv.Generation
	if release := c.inForce(); release != nil {
		editor.Status.Capabilities = filter.Enable(editor.Status.Capabilities, c.version.cv.Spec.Capabilities)
		c.report(editor, release)
	}
	objections, readErr := c.upgradeable(editor)
	target, risks := c.judge(editor, objections, readErr)
	// The state that was judged is stored before the acceptance, so that an update
	// never follows a status that forbids it.
	if c.doubt != "" || !c.version.has(&editor.Status) {
		if err := c.write(editor.Status); err != nil {
			return err
		}
		assignErr = c.assign()
	}
	if target != nil {
		if err := c.putInForce(target, api.UpdateHistory{Verified: true, AcceptedRisks: risks}); err != nil {
			return err
		}
		c.due, assignErr = true, c.assign()
	}
	return errors.Join(assignErr, readErr)
}

func (c *controller) write(next api.ClusterVersionStatus) error {
	c.kernel.Explain(describeChange(&c.version.cv.Status, &next))
	c.writing = true
	err := c.version.write(next)
	c.writing = false
	if err == nil {
		c.doubt = ""
	}
	return err
}

// describeChange is the note of a status write: the first condition that it changes.
func describeChange(old, next *api.ClusterVersionStatus) string {
	for _, conditionType := range [...]string{api.Progressing, api.Failing, api.ReleaseAccepted, api.Upgradeable} {
		if condition := api.FindCondition(next.Conditions, conditionType); condition != api.FindCondition(old.Conditions, conditionType) {
			if condition.Message == "" {
				return "clears " + conditionType
			}
			return condition.Message
		}
	}
	return ""
}

func (c *controller) report(editor *status.Editor, release *payload.Release) {
	w := c.worker.work
	if w == nil || w.release != release {
		return
	}
	// What an earlier process found wrong stands until this one has looked for itself.
	if failing := editor.Get(api.Failing).Status; w.resumed && w.passes == 0 && failing != "" && failing != metav1.ConditionFalse {
		return
	}
	editor.Report(w.report)
}

// upgradeable sets that condition and returns all that holds back a minor update.
func (c *controller) upgradeable(editor *status.Editor) ([]precondition.Objection, error) {
	surroundings, err := c.surroundings.current()
	if err != nil {
		return nil, err
	}
	cv := &api.ClusterVersion{Spec: c.version.cv.Spec, Status: editor.Status}
	objections := precondition.Objections(cv, surroundings)
	shown := objections
	if c.inForce() == nil {
		// The status is another operator's. Adding to its condition would leave no way
		// to tell its causes from ours later.
		objections, shown = precondition.WithInherited(cv, objections), precondition.Overrides(cv)
		if precondition.Inherited(cv) != nil {
			return objections, nil
		}
	}
	if len(shown) == 0 {
		editor.Remove(api.Upgradeable)
	} else {
		reason, message := precondition.Combine(shown)
		editor.Set(api.Upgradeable, metav1.ConditionFalse, reason, message)
	}
	return objections, nil
}
