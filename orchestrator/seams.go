package orchestrator

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/filter"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/internal/precondition"
	"github.com/upsim/upsim/orchestrator/internal/status"
)

// withDefaults gives every seam that no defect replaces its reference.
func (o Options) withDefaults() Options {
	o.Seams.Merge = merge.Rules(o.Seams.Merge)
	o.Seams.Sync = seams.Or(o.Seams.Sync, seams.Sync{
		OverridesBlock: func(raisesMinor bool) bool { return raisesMinor || !o.OverridesWarnOnPatch },
		RaisesMinor:    precondition.RaisesMinor,
		NewJudge: func() seams.Judge {
			return func(_ api.Update, check func() string) string { return check() }
		},

		OverrideMatches: filter.OverrideMatches,
		PreCreates:      func(overridden bool) bool { return !overridden },
		DeploymentGate:  func(_ *appsv1.Deployment, _ bool, found seams.Trouble) seams.Trouble { return found },
		NewGateTimer: func() seams.GateTimer {
			return func(_ string, _, waitBegan time.Time) time.Time { return waitBegan }
		},

		KeepsOrder:    func(updating bool) bool { return updating },
		AsksOperator:  func(outdated bool) bool { return outdated },
		AwaitOperator: func(look func() bool, _ func(time.Duration) bool) { look() },
		PassIsOver:    func(_ bool, running, _ int) bool { return running == 0 },
		PassSucceeded: func(problems int, cutShort bool) bool { return problems == 0 && !cutShort },
		FirstTask:     firstTask,

		ListAsFailing: status.ListAsFailing,
		Summarize:     status.Summarize,
	})
	return o
}
