package defects

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

var _ = register(
	Defect{
		Name:    "overrides-allow-patch",
		Summary: "A patch update starts in spite of unmanaged overrides, and hangs at the overridden operator.",
		Report:  "Red Hat bug 1822844",
		Install: func(s *seams.Seams) { s.Sync.OverridesBlock = func(raisesMinor bool) bool { return raisesMinor } },
	},
	Defect{
		Name:    "opaque-errors",
		Summary: "An unfinished rollout counts as an error, and status sums up most errors as unknown.",
		Report:  "Red Hat bug 1825003",
		Install: func(s *seams.Seams) { s.Sync.DeploymentGate, s.Sync.Summarize = rolloutIsAnError, summaryByReason },
	},
	Defect{
		Name:    "timed-out-pass-succeeds",
		Summary: "A pass that runs out of time counts as a success, so the rest of the update is applied in any order.",
		Report:  "Red Hat bug 1838497",
		Install: func(s *seams.Seams) {
			pollUntilTimeout(&s.Sync)
			s.Sync.PassSucceeded = func(problems int, _ bool) bool { return problems == 0 }
		},
	},
	Defect{
		Name:    "cancelled-pass-hangs",
		Summary: "A cancelled pass waits for queued nodes that no worker is left to run.",
		Report:  "Red Hat bug 1873900",
		Install: func(s *seams.Seams) {
			s.Sync.PassIsOver = func(cancelled bool, running, queued int) bool { return running == 0 && (!cancelled || queued == 0) }
		},
	},
	Defect{
		Name:    "cancel-between-levels-panics",
		Summary: "A pass cancelled before two parallel levels meet reads the first task of the empty node that joins them.",
		Report:  "Red Hat bug 1903382",
		Install: func(s *seams.Seams) {
			pollUntilTimeout(&s.Sync)
			s.Sync.FirstTask = firstOfFirstNode
		},
	},
	Defect{
		Name:    "precreate-overridden-operator",
		Summary: "An overridden ClusterOperator is created all the same, and no operator ever fills it in.",
		Report:  "Red Hat bug 1907313",
		Install: func(s *seams.Seams) { s.Sync.PreCreates = func(bool) bool { return true } },
	},
	Defect{
		Name:    "current-version-from-target",
		Summary: "The Upgradeable check takes the requested version for the current one, so a patch update by image is refused and a minor one by version is not.",
		Report:  "Red Hat bug 1822513",
		Install: func(s *seams.Seams) { s.Sync.RaisesMinor = minorOfRequestDiffers },
	},
	Defect{
		Name:    "refusal-never-rechecked",
		Summary: "A refused update stays refused after its cause is gone.",
		Report:  "Red Hat bug 2072389",
		Install: func(s *seams.Seams) { s.Sync.NewJudge = judgeOnce },
	},
	Defect{
		Name:    "overrides-ignore-group",
		Summary: "An override also skips an object of the same kind and name in another API group.",
		Report:  "Red Hat bug 2022509",
		Install: func(s *seams.Seams) { s.Sync.OverrideMatches = matchesInAnyGroup },
	},
	Defect{
		Name:    "failing-lists-waits",
		Summary: "Beside a real error, Failing lists operators that are only updating.",
		Report:  "OCPBUGS-15200",
		Install: func(s *seams.Seams) {
			s.Sync.ListAsFailing = func(failures, waits []string) []string { return slices.Concat(failures, waits) }
		},
	},
	Defect{
		Name:    "operator-timer-never-cleared",
		Summary: "An operator's timer outlives a passed gate, so one that degrades later is failing at once.",
		Report:  "OCPBUGS-25862",
		Install: func(s *seams.Seams) { s.Sync.NewGateTimer = sinceFirstReached },
	},
	Defect{
		Name:    "ignore-run-levels",
		Summary: "An update applies all components at once, as an install does.",
		Install: func(s *seams.Seams) { s.Sync.KeepsOrder = func(bool) bool { return false } },
	},
)

// rolloutIsAnError is the Deployment gate of OpenShift 4.3.
func rolloutIsAnError(d *appsv1.Deployment, updating bool, found seams.Trouble) seams.Trouble {
	state := d.Status
	if !updating || d.Generation <= 1 || state.ObservedGeneration >= d.Generation && state.UpdatedReplicas == state.Replicas && state.UnavailableReplicas == 0 {
		return found
	}
	return seams.Trouble{Reason: "WorkloadNotAvailable", Detail: fmt.Sprintf("deployment %s/%s is not ready", d.Namespace, d.Name)}
}

// summaryByReason has a fixed phrase for a few reasons, and none for the rest.
func summaryByReason(reason string, _ []string) string {
	switch {
	case strings.HasPrefix(reason, "UpdatePayload"):
		return "the update could not be applied"
	case strings.HasPrefix(reason, "ClusterOperator"):
		return "some cluster operators have not yet rolled out"
	}
	return "an unknown error has occurred: " + reason
}

// pollUntilTimeout is how operator gates waited in OpenShift 4.3, which is why
// passes then ran out of time in any ordinary update.
func pollUntilTimeout(s *seams.Sync) {
	s.AsksOperator = func(bool) bool { return true }
	s.AwaitOperator = func(look func() bool, sleep func(time.Duration) bool) {
		for look() {
			sleep(10 * time.Second)
		}
	}
}

// judgeOnce repeats its last refusal for as long as the request stays the same.
func judgeOnce() seams.Judge {
	var refused api.Update
	var why string
	return func(requested api.Update, check func() string) string {
		if requested == refused {
			return why
		}
		refusal := check()
		if refusal != "" {
			refused, why = requested, refusal
		}
		return refusal
	}
}

func sinceFirstReached() seams.GateTimer {
	first := map[string]time.Time{}
	return func(operator string, now, _ time.Time) time.Time {
		if first[operator].IsZero() {
			first[operator] = now
		}
		return first[operator]
	}
}

func firstOfFirstNode(unstarted [][]int) int {
	if len(unstarted) == 0 {
		return -1
	}
	return unstarted[0][0]
}

// minorOfRequestDiffers reads the current version where the request has already
// replaced it. A request by image alone leaves it empty.
func minorOfRequestDiffers(cv *api.ClusterVersion, target string) bool {
	minor := func(version string) string {
		_, rest, _ := strings.Cut(version, ".")
		minor, _, _ := strings.Cut(rest, ".")
		return minor
	}
	return minor(cv.Spec.DesiredUpdate.Version) != minor(target)
}

func matchesInAnyGroup(override api.Override, key sim.Key) bool {
	return override.Kind == key.Kind && override.Name == key.Name && (key.Namespace == "" || override.Namespace == key.Namespace)
}
