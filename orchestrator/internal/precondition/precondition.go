// Package precondition decides whether an update may start. [Objections] lists
// the causes of Upgradeable=False, and [Check] judges a target against them and
// against the current version. Both are pure.
package precondition

import (
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/status"
)

const (
	rollback    = "ClusterVersionRollback"
	giantHop    = "ClusterVersionGiantHop"
	upgradeable = "ClusterVersionUpgradeable"
	recommended = "ClusterVersionRecommendedUpdate"
)

// Finding is one precondition that does not hold.
type Finding struct {
	Precondition string
	// Blocks is false for a warning.
	Blocks bool
	Causes []Objection
}

func (f Finding) String() string {
	reason, message := Combine(f.Causes)
	return fmt.Sprintf("Precondition %q failed because of %q: %s", f.Precondition, reason, message)
}

// Options adjusts [Check].
type Options struct {
	// AnyVersion allows a target that is not a semantic version.
	AnyVersion bool
	Seams      *seams.Sync
}

// Check runs all preconditions on an update from status.desired to target.
func Check(cv *api.ClusterVersion, objections []Objection, target string, options Options) []Finding {
	var findings []Finding
	from, fromErr := semver.Parse(cv.Status.Desired.Version)
	to, toErr := semver.Parse(target)
	switch {
	case toErr != nil:
		findings = found(rollback, !options.AnyVersion, "InvalidDesiredVersion", "%q is not a semantic version", target)
	case fromErr != nil:
		findings = found(rollback, false, "InvalidCurrentVersion", "the current version %q is not a semantic version", cv.Status.Desired.Version)
	default:
		findings = append(checkRollback(cv, from, to), checkHop(from, to)...)
	}
	raisesMinor := options.Seams.RaisesMinor(cv, target)
	return slices.Concat(findings, checkUpgradeable(cv, objections, raisesMinor, options), checkRecommended(cv, target))
}

// RaisesMinor reports whether the target has a higher minor or major version than status.desired.
func RaisesMinor(cv *api.ClusterVersion, target string) bool {
	from, fromErr := semver.Parse(cv.Status.Desired.Version)
	to, toErr := semver.Parse(target)
	return fromErr == nil && toErr == nil && to.GT(from) && !sameMinor(from, to)
}

// Verdict sums findings up: the refusal if any blocks and force is off, and
// else the risks that the update accepts.
func Verdict(findings []Finding, force bool) (accepted bool, message string) {
	const header = "Multiple precondition checks failed:"
	var all, blocking []string
	for _, finding := range findings {
		all = append(all, finding.String())
		if finding.Blocks {
			blocking = append(blocking, finding.String())
		}
	}
	switch {
	case len(all) == 0:
		return true, ""
	case len(blocking) == 0:
		return true, status.List(header, all)
	case force:
		return true, "Forced through blocking failures: " + status.List(header, all)
	}
	return false, status.List(header, blocking)
}

func found(precondition string, blocks bool, reason, format string, args ...any) []Finding {
	return []Finding{{precondition, blocks, []Objection{{clusterVersion, reason, fmt.Sprintf(format, args...)}}}}
}

func sameMinor(a, b semver.Version) bool { return a.Major == b.Major && a.Minor == b.Minor }

func checkRollback(cv *api.ClusterVersion, from, to semver.Version) []Finding {
	if to.GTE(from) {
		return nil
	}
	history := cv.Status.History
	previous := slices.IndexFunc(history, func(entry api.UpdateHistory) bool { return entry.Version != cv.Status.Desired.Version })
	if previous >= 0 && history[previous].Version == to.String() && sameMinor(from, to) {
		return nil
	}
	return found(rollback, true, "LowDesiredVersion",
		"%s is lower than the current target %s, and a cluster can only go back to its previous release, within one minor version", to, from)
}

func checkHop(from, to semver.Version) []Finding {
	fourToFive := from.Major == 4 && to.Major == 5 && to.Minor == 0
	switch {
	case to.Major > from.Major && !fourToFive:
		return found(giantHop, true, "MajorVersionUpdate", "%s has a higher major version than the current target %s", to, from)
	case to.Major == from.Major && to.Minor > from.Minor+1:
		return found(giantHop, true, "MultipleMinorVersionsUpdate", "%s is more than one minor version beyond the current target %s", to, from)
	}
	return nil
}

func checkUpgradeable(cv *api.ClusterVersion, objections []Objection, raisesMinor bool, options Options) []Finding {
	overrides := Overrides(cv)
	switch {
	case raisesMinor && len(objections) > 0:
		return []Finding{{upgradeable, true, objections}}
	case len(overrides) > 0:
		return []Finding{{upgradeable, options.Seams.OverridesBlock(raisesMinor), overrides}}
	}
	completed := slices.IndexFunc(cv.Status.History, func(entry api.UpdateHistory) bool { return entry.State == api.CompletedUpdate })
	if completed <= 0 {
		return nil
	}
	from, fromErr := semver.Parse(cv.Status.History[completed].Version)
	to, toErr := semver.Parse(cv.Status.Desired.Version)
	if fromErr != nil || toErr != nil || sameMinor(from, to) {
		return nil
	}
	reason := "MinorVersionClusterUpdateInProgress"
	if from.Major != to.Major {
		reason = "MajorVersionClusterUpdateInProgress"
	}
	return found(upgradeable, false, reason, "the update from %s to %s is still in progress", from, to)
}

func checkRecommended(cv *api.ClusterVersion, target string) []Finding {
	if slices.ContainsFunc(cv.Status.AvailableUpdates, func(release api.Release) bool { return release.Version == target }) {
		return nil
	}
	for _, update := range cv.Status.ConditionalUpdates {
		condition := api.FindCondition(update.Conditions, "Recommended")
		if update.Release.Version != target || condition.Status == "" {
			continue
		}
		if condition.Status == metav1.ConditionTrue {
			return nil
		}
		return found(recommended, false, condition.Reason, "the update to %s is not recommended: %s", target, condition.Message)
	}
	if cv.Spec.Channel == "" {
		return found(recommended, false, "NoChannel", "no channel is set, so nothing says whether the update to %s is recommended", target)
	}
	return found(recommended, false, "UnknownUpdate", "channel %s does not list an update to %s", cv.Spec.Channel, target)
}
