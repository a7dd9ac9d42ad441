package orchestrator

import (
	"context"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/gate"
	"github.com/upsim/upsim/orchestrator/internal/status"
)

// applyObject merges any manifest but an operator's, and looks at the result.
func (p *pass) applyObject(t *task) (*status.Problem, error) {
	memory := &p.worker.memory
	var live runtime.Object
	if known := memory.recall(t); known != nil {
		live = known.live
	} else {
		result, err := p.merge(t)
		if err != nil {
			return nil, err
		}
		if live = result.Live; memory.behind(t.Manifest, live) {
			return p.timed(t, gate.Unseen(t.Key)), nil
		}
		unhealthy := gate.Health(live)
		switch {
		case unhealthy == nil || t.createOnly:
			// An object that was just written is not known to be converged: the next
			// merge may find more to do, such as host ports.
			if !result.Wrote {
				memory.remember(t, live)
			}
		case p.work.mode != initializing:
			return nil, unhealthy
		}
	}
	if t.createOnly {
		return nil, nil
	}
	problem := p.checkWorkload(t, live)
	if problem != nil && (problem.Reason == gate.RollingOut || p.work.release.Plain) {
		p.work.rollouts = append(p.work.rollouts, liveKey(t.Manifest, live))
	}
	return p.timed(t, problem), nil
}

func (p *pass) checkWorkload(t *task, live runtime.Object) *status.Problem {
	if deployment, ok := live.(*appsv1.Deployment); ok && (p.work.mode != initializing || p.work.release.Plain) {
		trouble := p.seams.DeploymentGate(deployment, p.work.mode == updating, gate.DeploymentTrouble(deployment))
		if problem := gate.Deployment(deployment, trouble); problem != nil {
			return problem
		}
	}
	if p.work.release.Plain && p.work.mode != reconciling {
		return gate.Rollout(live)
	}
	return nil
}

// checkOperator is the gate that holds a run level. Only reconciling merges the manifest.
func (p *pass) checkOperator(t *task) (*status.Problem, error) {
	live, err := p.readOperator(t)
	if err != nil || t.createOnly {
		return nil, err
	}
	if api.FindCondition(live.Conditions, api.Degraded).Status != metav1.ConditionTrue {
		t.degradedSince = time.Time{}
	} else if t.degradedSince.IsZero() {
		t.degradedSince = p.kernel.Now()
	}
	problem := gate.Operator(t.Key.Name, t.wanted, live)
	switch {
	case problem == nil:
	case p.work.mode == initializing && problem.Reason == gate.OperatorUpdating:
		problem = nil
	case p.work.mode == reconciling:
		problem.Severity = status.Failure
	case p.work.passes == 0 && problem.Overdue == status.Failure && mentions(p.work.knownFailure, problem):
		// The process before this one had already waited out the deadline.
		t.waitReason, t.waitBegan = problem.Reason, p.kernel.Now().Add(-problem.Deadline)
	case problem.Reason == gate.OperatorDegraded && t.waitReason != problem.Reason && !t.degradedSince.IsZero():
		// Being unavailable for a while as well earns an operator no new grace.
		t.waitReason, t.waitBegan = problem.Reason, t.degradedSince
	}
	return p.timed(t, problem), nil
}

// mentions reports whether a line of a Failing message is about an operator's problem.
func mentions(message string, problem *status.Problem) bool {
	for line := range strings.Lines(message) {
		subjects, found := strings.CutPrefix(strings.TrimPrefix(line, "* "), "Cluster operator")
		subjects, _, single := strings.Cut(subjects, " is "+problem.State)
		subjects, _, several := strings.Cut(subjects, " are "+problem.State)
		if found && (single || several) && strings.Contains(subjects+",", " "+problem.Subject+",") {
			return true
		}
	}
	return false
}

func (p *pass) readOperator(t *task) (*api.ClusterOperatorStatus, error) {
	memory, merges := &p.worker.memory, p.work.mode == reconciling
	if known := memory.recall(t); known != nil && (known.merged || !merges) {
		return &known.operator, nil
	}
	live, err := p.cluster.Dynamic.Resource(api.ClusterOperators).Get(context.Background(), t.Key.Name, metav1.GetOptions{})
	if missing(err) {
		// It has not reported anything, and the next pass creates it.
		return &api.ClusterOperatorStatus{}, nil
	}
	if err != nil {
		return nil, err
	}
	if merges {
		result, err := p.merge(t)
		if err != nil {
			return nil, err
		}
		if result.Wrote {
			return new(operatorStatus(live)), nil
		}
	}
	known := memory.remember(t, live)
	known.merged, known.operator = merges, operatorStatus(live)
	return &known.operator, nil
}

// timed runs a task's timer, and returns its problem as it stands after that long.
func (p *pass) timed(t *task, problem *status.Problem) *status.Problem {
	now := p.kernel.Now()
	if problem == nil {
		t.waitReason = ""
	} else if t.waitReason != problem.Reason {
		t.waitReason, t.waitBegan = problem.Reason, now
	}
	since := t.waitBegan
	if t.wanted != nil {
		since = p.worker.gateTimer(t.Key.Name, now, since)
	}
	if problem == nil {
		return nil
	}
	return new(problem.After(now.Sub(since)))
}
