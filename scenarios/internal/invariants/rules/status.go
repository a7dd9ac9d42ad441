package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/upsim/upsim/sim"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
)

// judgeStatusWrite checks what must hold of every status, whatever faults there are.
func (o *orchestrator) judgeStatusWrite(x kube.Exchange) {
	if o.unsure = x.Err != nil; x.Event.Code >= http.StatusBadRequest {
		return
	}
	o.require(x.Verb == kube.UpdateStatus, versionKey, "got a request to %s from the orchestrator, which only writes its status", x.Verb)
	o.require(len(x.Changes) > 0 || !o.calmSince(o.now()-syncRetry), versionKey, "had its status written to no effect")
	old, status := o.previous, o.version.Status
	if len(x.Changes) == 0 {
		return
	}
	o.require(status.ObservedGeneration == o.version.Generation, versionKey, "has observed generation %d of %d", status.ObservedGeneration, o.version.Generation)
	o.require(fieldpath.Equal(at(treeOf(x.Before), "status.availableUpdates"), at(treeOf(x.Object), "status.availableUpdates")) &&
		len(old.ConditionalUpdates) == len(status.ConditionalUpdates), versionKey, "lost the updates that its channel offers")
	var types []string
	for _, condition := range status.Conditions {
		was := api.FindCondition(old.Conditions, condition.Type)
		since := was.LastTransitionTime.Time
		if was.Status != condition.Status {
			since = o.date()
		}
		o.require(condition.LastTransitionTime.Time.Equal(since), versionKey, "%s has the wrong lastTransitionTime", condition.Type)
		types = append(types, condition.Type)
	}
	o.require(len(set(types)) == len(types), versionKey, "has a condition twice")
	o.judgeStatusNote(x.Event)
	if o.goal.release == nil {
		o.require(inherited(&api.ClusterVersion{Status: old}) == nil || api.FindCondition(old.Conditions, api.Upgradeable) == api.FindCondition(status.Conditions, api.Upgradeable),
			versionKey, "lost the Upgradeable condition that it came with")
		return
	}
	previous := o.find(api.Update{Image: old.Desired.Image})
	if old.Desired.Image == "" {
		previous = nil
	}
	o.judgeHistory(old.History)
	o.judgeCapabilities(old.Capabilities, previous)
	if len(status.History) != len(old.History) {
		o.requireCondition(api.Condition{Type: api.Progressing, Status: metav1.ConditionTrue, Message: "Working towards " + status.Desired.Version})
		o.requireCondition(api.Condition{Type: api.Failing, Status: metav1.ConditionFalse})
		o.requireWords(api.Condition{Type: api.ReleaseAccepted, Status: metav1.ConditionTrue, Reason: "PayloadLoaded"}, status.Desired.Image)
	}
	failing, progressing := api.FindCondition(status.Conditions, api.Failing), api.FindCondition(status.Conditions, api.Progressing)
	o.require(failing.Status != metav1.ConditionTrue || failing.Reason == progressing.Reason, versionKey, "Failing and Progressing give different reasons")
	o.require(progressing.Status == metav1.ConditionTrue || status.History[0].State == api.CompletedUpdate, versionKey, "is not Progressing in an update")
	// What an earlier process found wrong stands until this one has looked for itself.
	if was := api.FindCondition(old.Conditions, api.Failing); o.pass == nil && len(status.History) == len(old.History) && o.calmSince(o.started) {
		o.require(was.Status != metav1.ConditionTrue || failing.Status == was.Status, versionKey, "forgot a failure at a restart")
	}
}

// judgeStatusNote requires that the trace gives the first condition that a write has changed.
func (o *orchestrator) judgeStatusNote(write sim.Event) {
	for _, name := range []string{api.Progressing, api.Failing, api.ReleaseAccepted, api.Upgradeable} {
		was, is := api.FindCondition(o.previous.Conditions, name), api.FindCondition(o.version.Status.Conditions, name)
		if was.Status != is.Status || was.Reason != is.Reason || was.Message != is.Message {
			o.require(strings.HasSuffix(write.Note, cmp.Or(is.Message, name)), versionKey, "changed %s, and the trace says: %s", name, write.Note)
			return
		}
	}
}

func (o *orchestrator) judgeHistory(old []api.UpdateHistory) {
	const longest = 100
	status, release := o.version.Status, o.goal.release
	newest := status.History[0]
	o.require(newest.Version == release.Version && newest.Image == release.Image && status.Desired.Version == release.Version && status.VersionHash == release.Hash,
		versionKey, "its history, desired release and hash do not all name %s", release.Version)
	for i, entry := range status.History {
		o.require((entry.CompletionTime == nil) == (i == 0 && entry.State == api.PartialUpdate), versionKey, "the history entry of %s is wrongly open or closed", entry.Version)
	}
	if len(old) == 0 || old[0].Image != newest.Image {
		o.require(len(status.History) == min(len(old)+1, longest) && newest.State == api.PartialUpdate && newest.StartedTime.Time.Equal(o.date()) && newest.Verified == (len(old) > 0),
			versionKey, "the history entry of %s is not that of a new update", newest.Version)
		o.require(len(old) == 0 || status.History[len(status.History)-1].Image == old[len(old)-1].Image, versionKey, "its history has lost what was installed")
	} else {
		o.require(len(status.History) == len(old), versionKey, "its history changed its length with no new release")
	}
	available := api.Condition{Type: api.Available, Status: metav1.ConditionFalse}
	completed := slices.IndexFunc(status.History, func(entry api.UpdateHistory) bool { return entry.State == api.CompletedUpdate })
	if completed >= 0 {
		available.Status, available.Message = metav1.ConditionTrue, "Done applying "+status.History[completed].Version
	}
	// An earlier release that this orchestrator never had left its own condition.
	if completed < 0 || o.find(api.Update{Image: status.History[completed].Image}) != nil {
		o.requireCondition(available)
	}
}

// judgeCapabilities requires that all which a release names are known, and that none is enabled without a reason.
func (o *orchestrator) judgeCapabilities(old api.CapabilitiesStatus, previous *payload.Release) {
	expected := api.CapabilitiesStatus{EnabledCapabilities: old.EnabledCapabilities, KnownCapabilities: old.KnownCapabilities}
	for _, t := range o.tasks {
		claims := capabilitiesOf(t.Manifest)
		if len(claims) == 0 || previous == o.goal.release {
			continue
		}
		expected.KnownCapabilities = set(expected.KnownCapabilities, claims)
		if previous != nil && slices.ContainsFunc(previous.Manifests, func(m *payload.Manifest) bool {
			return m.Key == t.Key && subset(capabilitiesOf(m), old.EnabledCapabilities)
		}) {
			expected.EnabledCapabilities = set(expected.EnabledCapabilities, claims)
		}
	}
	spec, actual := o.version.Spec.Capabilities, o.version.Status.Capabilities
	enabled := enabledBy(spec, expected)
	numbered := spec != nil && strings.HasPrefix(spec.BaselineCapabilitySet, "v4.")
	o.require(slices.Equal(actual.KnownCapabilities, expected.KnownCapabilities) && subset(enabled, actual.EnabledCapabilities) && (numbered || len(enabled) == len(actual.EnabledCapabilities)),
		versionKey, "has the wrong capabilities: %v, where %v of %v should be enabled", actual, enabled, expected.KnownCapabilities)
}
