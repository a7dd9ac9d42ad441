package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// Retrieving a release takes between these.
const quickestFetch, slowestFetch = time.Second, 3*time.Second + taskTime

// request follows spec.desiredUpdate while it asks for a release that is not in force.
type request struct {
	update api.Update
	// asked is when the process can first have seen it.
	asked time.Duration
	// reconsidered is when someone else last changed what bears on the answer.
	reconsidered time.Duration
	// hasty is set if it changed twice at that instant, so that the process may have seen no change.
	hasty bool
	// previous is the status before the last change.
	previous api.ClusterVersionStatus
	// deleting has the objects that the process deleted, and that are still there.
	deleting map[sim.Key]bool

	// accepted and completed are set once the trace has told that of the newest history entry.
	accepted, completed bool
	// entered is when that entry was made, and refused the last refusal in the trace.
	entered time.Duration
	refused string

	// prospects counts the forecasts that were checked, which take the releases in turn.
	prospects int

	rest atRest
}

func (o *orchestrator) followRequest(old *api.ClusterVersion, write sim.EventID) {
	status := o.version.Status
	o.previous = old.Status
	if len(status.History) > 0 && status.Desired != old.Status.Desired {
		o.accepted, o.completed, o.entered = false, false, o.now()
		if event := o.Kernel.Trace().Event(write); status.History[0].Verified && event.Actor == o.Actor {
			o.judgeAcceptance(old, event)
		}
	}
	update := ptr.Deref(o.version.Spec.DesiredUpdate, api.Update{})
	if update.Image+update.Version == "" || names(update, status.Desired.Version, status.Desired.Image) {
		update = api.Update{}
	}
	if update != o.update {
		o.update, o.asked, o.hasty, o.refused = update, o.now(), o.asked == o.now(), ""
	}
	o.rest.changed()
}

func (o *orchestrator) judgeAcceptance(old *api.ClusterVersion, write sim.Event) {
	entry := o.version.Status.History[0]
	o.require(names(o.update, entry.Version, entry.Image) && cmp.Or(o.update.Version, entry.Version) == entry.Version, versionKey, "accepted %s, which was not asked for", entry.Version)
	o.require(!installing(old.Status), versionKey, "accepted an update before the install was over")
	o.require(o.causeOf(write).Key == versionKey || o.asked <= o.started, versionKey, "an acceptance does not follow from a request in the trace")
	objections, known := o.objections(old)
	if !known || !o.seesSince(o.asked-syncRetry) {
		return
	}
	o.require(o.reconsidered < o.now(), versionKey, "accepted a release in the instant of a change, before all of that instant's were known")
	o.require(o.now()-o.asked >= quickestFetch || o.hasty, versionKey, "accepted a release before it can have been retrieved")
	risks := o.preconditions(old, objections, o.find(api.Update{Image: entry.Image}))
	blocked := slices.ContainsFunc(risks, func(r risk) bool { return r.blocks })
	o.require(o.update.Force || !blocked, versionKey, "accepted %s against its preconditions", entry.Version)
	o.require(strings.HasPrefix(entry.AcceptedRisks, "Forced") == blocked, versionKey, "the accepted risks are wrong about force: %s", entry.AcceptedRisks)
	o.requireRisks(entry.AcceptedRisks, risks)
}

func (o *orchestrator) requireRisks(message string, risks []risk) {
	var reasons []string
	for _, r := range risks {
		reasons = append(reasons, fmt.Sprintf("because of %q", r.reason))
	}
	o.require(lacks(message, reasons...) == "" && strings.Count(message, "because of ") == len(risks) && strings.Contains(message, "Multiple precondition") == (len(risks) > 1),
		versionKey, "the preconditions should fail %s, and it says: %s", invariants.Listed(reasons), message)
}

func installing(status api.ClusterVersionStatus) bool {
	return len(status.History) == 1 && status.History[0].State != api.CompletedUpdate && !status.History[0].Verified
}

// updateTold checks that the trace tells of an update truly, and once.
func (o *orchestrator) updateTold(event sim.Event) {
	newest := append(o.version.Status.History, api.UpdateHistory{})[0]
	switch event.Verb {
	case verbs.UpdateAccepted:
		o.require(!o.accepted && newest.Verified && event.Note == newest.Version, versionKey, "the trace wrongly says that %s was accepted", event.Note)
		o.accepted = true
	case verbs.UpdateCompleted:
		o.require(!o.completed && newest.State == api.CompletedUpdate && event.Note == newest.Version, versionKey, "the trace wrongly says that %s was completed", event.Note)
		o.completed = true
	case verbs.UpdateRefused:
		o.require(event.Note != o.refused || !o.seesSince(o.asked-syncRetry), versionKey, "the trace repeats a refusal")
		o.refused = event.Note
	}
}

// judgeConditions checks Upgradeable and ReleaseAccepted, once the orchestrator has had time to write them.
func (o *orchestrator) judgeConditions() {
	status := o.version.Status
	objections, known := o.objections(o.version)
	if !known {
		return
	}
	if len(o.releases) > 0 {
		o.prospects++
		o.judgeProspect(o.releases[o.prospects%len(o.releases)], objections)
	}
	o.judgeAnswer(objections)
	if o.goal.release == nil {
		// The status is another operator's, and only the overrides may be added to it.
		if objections = slices.DeleteFunc(objections, func(found objection) bool { return found.reason != overridesSet }); inherited(o.version) != nil {
			return
		}
	}
	o.require(status.ObservedGeneration == o.version.Generation, versionKey, "has not observed its generation")
	o.require(slices.Equal(status.Capabilities.EnabledCapabilities, enabledBy(o.version.Spec.Capabilities, status.Capabilities)), versionKey, "has not enabled a capability that it asks for")
	if newest := status.History[0]; newest.Verified && o.entered > o.started && o.calmSince(o.entered) {
		o.require(o.accepted && o.completed == (newest.State == api.CompletedUpdate), versionKey, "the trace does not tell all of the update to %s", newest.Version)
	}
	upgradeable, words := api.Condition{Type: api.Upgradeable}, []string(nil)
	for _, found := range objections {
		upgradeable.Status, upgradeable.Reason, words = metav1.ConditionFalse, combined(objections), append(words, found.words)
	}
	o.requireWords(upgradeable, words...)
	if message := api.FindCondition(status.Conditions, api.Upgradeable).Message; len(objections) > 0 {
		o.require(max(strings.Count(message, "\n* "), 1) == len(objections), versionKey, "Upgradeable should have %d causes, and says: %s", len(objections), message)
	}
}

func (o *orchestrator) judgeAnswer(objections []objection) {
	answer := api.Condition{Type: api.ReleaseAccepted, Status: metav1.ConditionFalse, Reason: "RetrievePayload"}
	message := api.FindCondition(o.version.Status.Conditions, api.ReleaseAccepted).Message
	switch waited, release := o.now()-o.asked, o.find(o.update); {
	case o.update == api.Update{}:
		if answer.Status, answer.Reason = metav1.ConditionTrue, "PayloadLoaded"; o.goal.release == nil && message == "" {
			return
		}
	case installing(o.version.Status):
		answer.Status = metav1.ConditionUnknown
	case waited < slowestFetch:
		if o.rest.after(slowestFetch - waited); waited >= quickestFetch || o.hasty {
			return
		}
		answer.Status = metav1.ConditionUnknown
	case release == nil:
	case cmp.Or(o.update.Version, release.Version) != release.Version:
		answer.Reason = "VerifyPayloadVersion"
	default:
		blocking := slices.DeleteFunc(o.preconditions(o.version, objections, release), func(r risk) bool { return !r.blocks })
		o.require(len(blocking) > 0 && !o.update.Force, versionKey, "has not accepted %s, although nothing forbids it: %s", release.Version, message)
		answer.Reason = "PreconditionChecks"
		o.requireRisks(message, blocking)
	}
	o.requireWords(answer, o.update.Version, o.update.Image)
	if answer.Status == metav1.ConditionFalse && o.seesSince(o.asked) && !o.hasty {
		o.require(o.refused != "" && strings.HasSuffix(message, o.refused), versionKey, "the trace does not tell of the refusal: %s", message)
	}
}
