package rules

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

const (
	overridesSet     = "ClusterVersionOverridesSet"
	severalOperators = "ClusterOperatorsNotUpgradeable"
)

// objection is one cause of Upgradeable=False. Its class is the reason that it shares with its like.
type objection struct{ reason, class, words string }

var gateName = regexp.MustCompile(`^ack-\d+\.\d+-[^-]`)

// objections lists what holds back a minor update. It reports false if the process need not know of all.
func (o *orchestrator) objections(version *api.ClusterVersion) (found []objection, known bool) {
	add := func(reason, words string) { found = append(found, objection{reason, reason, words}) }
	if o.goal.release == nil {
		found = inherited(version)
	}
	if i := slices.IndexFunc(version.Spec.Overrides, func(override api.Override) bool { return override.Unmanaged }); i >= 0 {
		add(overridesSet, version.Spec.Overrides[i].Name)
	}
	for _, name := range slices.Sorted(maps.Keys(o.operators)) {
		if c := api.FindCondition(o.operators[name].Conditions, api.Upgradeable); c.Status == metav1.ConditionFalse {
			found = append(found, objection{cmp.Or(c.Reason, "ClusterOperatorNotUpgradeable"), severalOperators, "operator " + name})
		}
	}
	data := func(key sim.Key) map[string]string {
		return cmp.Or(kube.ConfigMaps.Get(o.View, key.Namespace, key.Name), &corev1.ConfigMap{}).Data
	}
	current, _ := semver.Parse(version.Status.Desired.Version)
	for _, gate := range slices.Sorted(maps.Keys(data(gatesKey))) {
		if !gateName.MatchString(gate) {
			add("AdminAckConfigMapGateNameError", gate)
		} else if strings.HasPrefix(gate, fmt.Sprintf("ack-%d.%d-", current.Major, current.Minor)) && data(acksKey)[gate] != "true" {
			add("AdminAckRequired", gate)
		}
	}
	known = len(version.Status.History) > 0
	for _, key := range o.deletable {
		if o.deleting[key] {
			add("ResourceDeletesInProgress", key.String())
		} else if object := o.get(key); object != nil && object.GetDeletionTimestamp() != nil {
			known = false // a process learns of an earlier one's deletion only if it repeats that task
		}
	}
	if history := version.Status.History; len(history) > 0 && history[0].State != api.CompletedUpdate {
		add("UpdateInProgress", version.Status.Desired.Version)
	}
	return found, known
}

// inherited returns the objection in a status that another operator wrote.
func inherited(version *api.ClusterVersion) []objection {
	if c := api.FindCondition(version.Status.Conditions, api.Upgradeable); c.Status == metav1.ConditionFalse && c.Reason != overridesSet {
		return []objection{{c.Reason, c.Reason, c.Message}}
	}
	return nil
}

// combined is the reason that covers some objections.
func combined(objections []objection) string {
	switch {
	case len(objections) == 1:
		return objections[0].reason
	case slices.ContainsFunc(objections, func(other objection) bool { return other.class != objections[0].class }):
		return "MultipleReasons"
	}
	return objections[0].class
}

// risk is a precondition that does not hold.
type risk struct {
	reason string
	blocks bool
}

func (o *orchestrator) preconditions(version *api.ClusterVersion, objections []objection, target *payload.Release) (risks []risk) {
	history := version.Status.History
	from, unversioned := semver.Parse(version.Status.Desired.Version)
	to, _ := semver.Parse(target.Version)
	sameMinor := func(a, b semver.Version) bool { return a.Major == b.Major && a.Minor == b.Minor }
	previous := slices.IndexFunc(history, func(entry api.UpdateHistory) bool { return entry.Version != from.String() })
	switch {
	case unversioned != nil:
		from, risks = to, append(risks, risk{"InvalidCurrentVersion", false})
	case to.LT(from) && (previous < 0 || history[previous].Version != target.Version || !sameMinor(from, to)):
		risks = append(risks, risk{"LowDesiredVersion", true})
	case to.Major > from.Major && (from.Major != 4 || !sameMinor(to, semver.Version{Major: 5})):
		risks = append(risks, risk{"MajorVersionUpdate", true})
	case to.Major == from.Major && to.Minor > from.Minor+1:
		risks = append(risks, risk{"MultipleMinorVersionsUpdate", true})
	}
	origin := from
	if completed := slices.IndexFunc(history, func(entry api.UpdateHistory) bool { return entry.State == api.CompletedUpdate }); completed > 0 {
		if parsed, err := semver.Parse(history[completed].Version); err == nil {
			origin = parsed
		}
	}
	switch raisesMinor := to.GT(from) && !sameMinor(from, to); {
	case raisesMinor && len(objections) > 0:
		risks = append(risks, risk{combined(objections), true})
	case slices.ContainsFunc(objections, func(found objection) bool { return found.reason == overridesSet }):
		risks = append(risks, risk{overridesSet, !o.overridesWarnOnPatch})
	case origin.Major != from.Major:
		risks = append(risks, risk{"MajorVersionClusterUpdateInProgress", false})
	case origin.Minor != from.Minor:
		risks = append(risks, risk{"MinorVersionClusterUpdateInProgress", false})
	}
	if reason := notRecommended(version, target.Version); reason != "" {
		risks = append(risks, risk{reason, false})
	}
	return risks
}

func notRecommended(version *api.ClusterVersion, target string) (reason string) {
	if reason = "UnknownUpdate"; version.Spec.Channel == "" {
		reason = "NoChannel"
	}
	for _, update := range version.Status.ConditionalUpdates {
		if c := api.FindCondition(update.Conditions, "Recommended"); update.Release.Version == target && c.Status == metav1.ConditionTrue {
			return ""
		} else if update.Release.Version == target && c.Status != "" {
			reason = c.Reason
		}
	}
	if slices.ContainsFunc(version.Status.AvailableUpdates, func(release api.Release) bool { return release.Version == target }) {
		return ""
	}
	return reason
}
