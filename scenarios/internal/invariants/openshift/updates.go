package openshift

import (
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

var (
	versionKind  = api.ClusterVersionKind.GroupKind()
	operatorKind = api.ClusterOperatorKind.GroupKind()
	poolKind     = api.MachineConfigPoolKind.GroupKind()
	versionKey   = sim.Key{Group: versionKind.Group, Kind: versionKind.Kind, Name: api.ClusterVersionName}
)

// updates follows, in the ClusterVersion, which release is asked for and which is in force.
type updates struct {
	*invariants.Monitor
	in        Input
	objector  *objector
	manifests map[*payload.Release]map[sim.Key]*payload.Manifest
	// version is the ClusterVersion, or nil if the cluster has none.
	version kube.Object
	// request is what was asked for and is not yet accepted, or nil.
	request *request
	// target is the release in force, or nil if that is none of the input's.
	target *target
	// earlier are the releases that were in force before it.
	earlier []*payload.Release

	// onVersion is told of each change to the ClusterVersion, and onAccept first
	// if it accepts the request.
	onVersion []func(old kube.Object, event sim.EventID)
	onAccept  []func(*request, sim.EventID)
	// onApply is told of each write that takes an object towards the target.
	onApply []func(task int, event sim.Event)
	// onMended is told just before a task's series of refused writes ends.
	onMended []func(task int)
}

// request is a ClusterVersion's spec.desiredUpdate.
type request struct {
	image, version string
	// release is nil if it is none of the input's.
	release *payload.Release
	// from is the release that was in force when it was last looked at.
	from api.Release
	// wasForced is set if it takes the place of a forced request for the same release.
	force, wasForced bool
	// misnamed is set if the image holds another version than was asked for.
	misnamed bool
	made     invariants.Moment
}

func (u *updates) changed(change kube.Change) {
	if u.version = change.New; u.version == nil {
		return
	}
	inForce := u.inForce()
	if inForce.Image != text(change.Old, "status", "desired", "image") {
		if r := u.request; r != nil && r.names(inForce) {
			for _, handle := range u.onAccept {
				handle(r, change.Event)
			}
		}
		if u.target != nil {
			u.earlier = invariants.With(u.earlier, u.target.release)
		}
		u.target = newTarget(u, u.find(inForce.Image, inForce.Version), change.Event)
	}
	u.readRequest(change, inForce)
	if u.target != nil {
		u.target.versionChanged(change)
	}
	for _, handle := range u.onVersion {
		handle(change.Old, change.Event)
	}
}

func (u *updates) readRequest(change kube.Change, inForce api.Release) {
	wanted := field(u.version, "spec", "desiredUpdate")
	next := request{image: text(wanted, "image"), version: text(wanted, "version"), force: field(wanted, "force") == true, from: inForce}
	before := field(change.Old, "spec", "desiredUpdate")
	switch {
	case next.image == "" && next.version == "" || next.names(inForce):
		u.request = nil
	case next.image == text(before, "image") && next.version == text(before, "version") && next.force == (field(before, "force") == true):
		// The same request. If it was accepted once, it is not judged again when a
		// restarted orchestrator goes back to its own release for a moment.
		if u.request != nil {
			u.request.from = inForce
		}
	default:
		next.release, next.made = u.find(next.image, next.version), invariants.Moment{At: u.Now(), Event: change.Event}
		if next.release != nil {
			next.misnamed = next.version != "" && next.version != next.release.Version
			next.version = next.release.Version
		}
		// A change that leaves the target as it was may come too late to take back a forced start.
		next.wasForced = u.request != nil && (u.request.force || u.request.wasForced) && u.request.release == next.release && !u.request.misnamed
		u.request = &next
	}
}

func (r *request) names(release api.Release) bool {
	return r.image == release.Image && r.image != "" || r.image == "" && r.version == release.Version
}

func (r *request) String() string {
	if r.version != "" {
		return r.version
	}
	return r.image
}

func (u *updates) inForce() api.Release {
	desired := field(u.version, "status", "desired")
	return api.Release{Version: text(desired, "version"), Image: text(desired, "image")}
}

// find returns the release of an image or, with no image, of a version.
func (u *updates) find(image, version string) *payload.Release {
	for _, release := range slices.Concat(u.in.Releases, []*payload.Release{u.in.Installed}) {
		if release != nil && (image != "" && release.Image == image || image == "" && version != "" && release.Version == version) {
			return release
		}
	}
	return nil
}

// underWay reports whether a ClusterVersion's newest history entry is open.
func underWay(version kube.Object) bool {
	history := list(version, "status", "history")
	return len(history) > 0 && text(history[0], "state") != string(api.CompletedUpdate)
}

// completed returns the target if the run ended with it applied.
func (u *updates) completed() *target {
	if u.Outcome != invariant.Completed || u.target == nil || underWay(u.version) || u.target.accepted.Event == 0 && u.in.Installed == nil {
		return nil
	}
	return u.target
}

// manifestOf returns the manifest of an object in the release in force, or nil.
func (u *updates) manifestOf(key sim.Key) *payload.Manifest {
	if u.target != nil {
		if i, ok := u.target.index[key]; ok {
			return u.target.release.Manifests[i]
		}
	}
	return nil
}

// Dropped reports whether an earlier release had an object that the one in force omits or deletes.
func (u *updates) Dropped(key sim.Key) bool {
	if m := u.manifestOf(key); m != nil {
		return deletes(m)
	}
	return slices.ContainsFunc(u.earlier, func(release *payload.Release) bool { return u.manifestIn(release, key) != nil })
}

// managed reports whether a manifest applies to this cluster now.
func (u *updates) managed(m *payload.Manifest) bool {
	if capabilities := annotation(m, "capability.openshift.io/name"); capabilities != "" {
		enabled := list(u.version, "status", "capabilities", "enabledCapabilities")
		for name := range strings.SplitSeq(capabilities, "+") {
			if !slices.Contains(enabled, any(name)) {
				return false
			}
		}
	}
	// Which gates are on is not in the input, so a gated manifest is not judged.
	return annotation(m, "release.openshift.io/feature-gate") == "" && !u.overridden(m.Key)
}

func (u *updates) overridden(key sim.Key) bool {
	for _, override := range list(u.version, "spec", "overrides") {
		group, _, _ := strings.Cut(text(override, "group"), "/")
		if group == "v1" {
			group = ""
		}
		if group == key.Group && text(override, "kind") == key.Kind && text(override, "name") == key.Name &&
			(key.Namespace == "" || text(override, "namespace") == key.Namespace) {
			return field(override, "unmanaged") == true
		}
	}
	return false
}

func annotation(m *payload.Manifest, name string) string {
	return text(m.Object, "metadata", "annotations", name)
}

func createOnly(m *payload.Manifest) bool {
	return strings.EqualFold(annotation(m, "release.openshift.io/create-only"), "true")
}

func deletes(m *payload.Manifest) bool { return annotation(m, "release.openshift.io/delete") == "true" }
