package openshift

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// objection is a reason to refuse an update.
type objection struct {
	// holder is the object that objects.
	holder sim.Key
	words  string
	// optional is set where an orchestrator is right whether it refuses or not.
	optional bool
	// arose is when it began to hold. It has no event if that was before the update.
	arose invariants.Moment
}

var (
	gatesKey = sim.Key{Kind: kube.ConfigMaps.Kind, Namespace: "openshift-config-managed", Name: "admin-gates"}
	acksKey  = sim.Key{Kind: kube.ConfigMaps.Kind, Namespace: "openshift-config", Name: "admin-acks"}
)

// objector decides, from the cluster alone, what must be refused.
type objector struct {
	*updates
	// arose has the write with which each object last began to object.
	arose map[sim.Key]invariants.Moment
	// inherited is the Upgradeable=False of a dump, whose causes may not be in it.
	inherited condition
}

func newObjector(u *updates) *objector {
	o := &objector{updates: u, arose: map[sim.Key]invariants.Moment{}}
	if c := conditionOf(u.version, api.Upgradeable); u.in.Installed == nil && c.status == isFalse && !strings.HasPrefix(c.reason, "ClusterVersionOverrides") {
		o.inherited = c
	}
	u.Watch(operatorKind, func(change kube.Change) {
		if conditionOf(change.New, api.Upgradeable).status == isFalse && conditionOf(change.Old, api.Upgradeable).status != isFalse {
			o.arose[kube.KeyOf(change.New)] = invariants.Moment{At: u.Now(), Event: change.Event}
		}
	})
	u.Watch(kube.ConfigMaps.GroupKind, func(change kube.Change) {
		if key := kube.KeyOf(change.Latest()); key == gatesKey || key == acksKey {
			o.arose[gatesKey] = invariants.Moment{At: u.Now(), Event: change.Event}
		}
	})
	u.onVersion = append(u.onVersion, func(old kube.Object, event sim.EventID) {
		if len(unmanaged(u.version)) > 0 && len(unmanaged(old)) == 0 {
			o.arose[versionKey] = invariants.Moment{At: u.Now(), Event: event}
		}
	})
	return o
}

func unmanaged(version kube.Object) (names []string) {
	for _, override := range list(version, "spec", "overrides") {
		if field(override, "unmanaged") == true {
			names = append(names, sim.Key{Kind: text(override, "kind"), Namespace: text(override, "namespace"), Name: text(override, "name")}.String())
		}
	}
	return names
}

// objections lists what stands against a request now.
func (o *objector) objections(r *request) []objection {
	if r.release == nil {
		return []objection{{words: "it is not a release that can be fetched", optional: true}}
	}
	if r.misnamed {
		return []objection{{words: "its image holds another version", optional: true}}
	}
	if r.force {
		return nil
	}
	var found []objection
	raisesMinor := false
	from, fromErr := semver.Parse(r.from.Version)
	to, toErr := semver.Parse(r.version)
	if fromErr == nil && toErr == nil {
		raisesMinor = to.Major > from.Major || to.Major == from.Major && to.Minor > from.Minor
		found = o.versionObjections(from, to)
	} else if toErr != nil && !r.release.Plain {
		found = []objection{{words: "its version is not a semantic version", optional: true}}
	}
	if names := unmanaged(o.version); len(names) > 0 && (raisesMinor || !o.in.OverridesWarnOnPatch) {
		found = append(found, objection{holder: versionKey, words: "an override leaves " + invariants.Listed(names) + " unmanaged", arose: o.arose[versionKey]})
	}
	if raisesMinor {
		found = append(found, o.minorObjections(r, from)...)
	}
	for i := range found {
		found[i].optional = found[i].optional || r.wasForced
	}
	return found
}

func (o *objector) versionObjections(from, to semver.Version) []objection {
	switch {
	case to.LT(from):
		// History may already begin with the release that is being judged.
		history := list(o.version, "status", "history")
		current := slices.IndexFunc(history, func(entry any) bool { return text(entry, "version") == from.String() })
		previous := slices.IndexFunc(history[current+1:], func(entry any) bool { return text(entry, "version") != from.String() })
		if previous >= 0 && text(history[current+1+previous], "version") == to.String() && to.Major == from.Major && to.Minor == from.Minor {
			return nil
		}
		// An orchestrator that has not yet replaced itself goes back to its own release unchecked.
		unfinished := current >= 0 && text(history[current], "state") != string(api.CompletedUpdate)
		ran := slices.ContainsFunc(history[current+1:], func(entry any) bool { return text(entry, "version") == to.String() })
		return []objection{{words: fmt.Sprintf("it is a rollback from %s, and not to the previous release of the same minor version", from), optional: unfinished && ran}}
	case to.Major > from.Major && (from.Major != 4 || to.Major != 5 || to.Minor != 0):
		return []objection{{words: fmt.Sprintf("it has a higher major version than %s", from)}}
	case to.Major == from.Major && to.Minor > from.Minor+1:
		return []objection{{words: fmt.Sprintf("it is more than one minor version beyond %s", from)}}
	}
	return nil
}

func (o *objector) minorObjections(r *request, from semver.Version) (found []objection) {
	for _, operator := range o.View.List(operatorKind, "") {
		if c := conditionOf(operator, api.Upgradeable); c.status == isFalse {
			key := kube.KeyOf(operator)
			found = append(found, objection{holder: key, words: key.String() + " has Upgradeable=False" + c.account(), arose: o.arose[key]})
		}
	}
	if gates := kube.ConfigMaps.Get(o.View, gatesKey.Namespace, gatesKey.Name); gates != nil {
		acks := kube.ConfigMaps.Get(o.View, acksKey.Namespace, acksKey.Name)
		for _, gate := range slices.Sorted(maps.Keys(gates.Data)) {
			ours := strings.HasPrefix(gate, fmt.Sprintf("ack-%d.%d-", from.Major, from.Minor))
			if ours && (acks == nil || acks.Data[gate] != "true") || !strings.HasPrefix(gate, "ack-") {
				found = append(found, objection{holder: gatesKey, words: "the admin gate " + gate + " is not acknowledged", optional: !ours, arose: o.arose[gatesKey]})
			}
		}
	}
	history := list(o.version, "status", "history")
	if i := slices.IndexFunc(history, func(entry any) bool { return text(entry, "image") == r.from.Image }); i >= 0 && text(history[i], "state") != string(api.CompletedUpdate) {
		found = append(found, objection{words: "the update to " + r.from.Version + " is still in progress"})
	}
	if o.inherited.status != "" && len(o.earlier) == 0 && (o.target == nil || o.target.accepted.Event == 0) {
		// A change to the gates or their acknowledgements may have lifted it.
		found = append(found, objection{words: "the ClusterVersion has Upgradeable=False" + o.inherited.account(), optional: o.arose[gatesKey].Event != 0})
	}
	return append(found, o.pendingDeletions()...)
}

func (o *objector) pendingDeletions() (found []objection) {
	t := o.target
	if t == nil {
		return nil
	}
	for _, release := range append(slices.Clip(o.earlier), t.release) {
		for _, m := range release.Manifests {
			if !deletes(m) {
				continue
			}
			if object := o.Get(m.Key); object != nil && object.GetDeletionTimestamp() != nil {
				// An orchestrator remembers only the deletions that it made in its present life.
				write := t.lastWrite(m.Key)
				found = append(found, objection{holder: m.Key, words: m.Key.String() + " is still being deleted", optional: write == 0 || o.restartedSince(write)})
			}
		}
	}
	return found
}

// restartedSince reports whether the orchestrator's process may have been replaced since an event.
func (u *updates) restartedSince(id sim.EventID) bool {
	at := u.Event(id).At
	w := u.orchestratorWorkload()
	return u.Disturbed(at, faults.Blinds) || w != nil && (w.NewestPod >= at || w.Serving == 0)
}

// orchestratorWorkload returns the Deployment in which a release runs its orchestrator, or nil.
func (u *updates) orchestratorWorkload() *invariants.Workload {
	if t := u.target; t != nil {
		for _, m := range t.release.Manifests {
			if m.Key.Kind == kube.Deployments.Kind && m.Key.Name == "cluster-version-operator" {
				return u.Workloads.ByKey[m.Key]
			}
		}
	}
	return nil
}
