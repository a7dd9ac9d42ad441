package format

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/scenarios/internal/duration"
)

// Via names what applies releases.
type Via string

// The updaters.
const (
	// ViaOpenShift follows the rules of the cluster-version operator.
	ViaOpenShift Via = "openshift"
	// ViaHelm is helm upgrade --wait with server-side apply, and ViaHelm3 with the three-way merge.
	ViaHelm  Via = "helm"
	ViaHelm3 Via = "helm3"
	// ViaKubectl is kubectl apply, and ViaServerSide the same with --server-side. Both then wait for rollouts and Jobs.
	ViaKubectl    Via = "kubectl"
	ViaServerSide Via = "server-side"
	// DetectVia goes by the releases: a payload means openshift, a chart or what Helm rendered means helm, and the rest kubectl.
	DetectVia Via = "detect"
)

// Vias lists the updaters.
func Vias() []Via {
	return []Via{ViaOpenShift, ViaHelm, ViaHelm3, ViaKubectl, ViaServerSide, DetectVia}
}

// Updater is what applies releases, and its settings. All but Via are for Helm and kubectl.
type Updater struct {
	Via Via `json:"via,omitempty" jsonschema:"enum=openshift,enum=helm,enum=helm3,enum=kubectl,enum=server-side,enum=detect"`
	// Namespace is that of the release, and of the objects that name none.
	Namespace string `json:"namespace,omitempty"`
	// Release is Helm's name for it. The default is the one in the dump or the manifests, or else the chart's.
	Release string `json:"release,omitempty"`
	// Values are the paths of a chart's values files.
	Values []string `json:"values,omitempty"`
	// Set gives a chart values as KEY=VALUE.
	Set []string `json:"set,omitempty"`
	// Timeout bounds each of the tool's waits. Helm's default is 5m, and kubectl has none.
	Timeout duration.Duration `json:"timeout,omitempty"`
	// ForceConflicts lets a server-side apply take fields from other managers.
	ForceConflicts bool `json:"forceConflicts,omitempty"`
	// Prune has kubectl delete what the old release had and the new one lacks.
	Prune bool `json:"prune,omitempty"`
}

// OverlaidUpdater returns base with the settings of top in place of its own. Values are added.
func OverlaidUpdater(base, top Updater) Updater {
	return Updater{
		Via: cmp.Or(top.Via, base.Via), Namespace: cmp.Or(top.Namespace, base.Namespace), Release: cmp.Or(top.Release, base.Release),
		Values: slices.Concat(base.Values, top.Values), Set: slices.Concat(base.Set, top.Set), Timeout: cmp.Or(top.Timeout, base.Timeout),
		ForceConflicts: base.ForceConflicts || top.ForceConflicts, Prune: base.Prune || top.Prune,
	}
}

func (v *validator) updater(field string, updater Updater) {
	v.require(updater.Via == "" || slices.Contains(Vias(), updater.Via), field+".via", fmt.Sprintf("must be one of %v", Vias()))
	v.require(updater.Namespace == "" || len(validation.IsDNS1123Label(updater.Namespace)) == 0, field+".namespace", "must be lower-case letters, digits and hyphens")
}

func (v *validator) kubernetes(field, version string) {
	_, err := kinds.ParseModelled(version)
	v.check(field, err)
}
