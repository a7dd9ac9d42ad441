package invariants

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const (
	// grace is how long an operator may be degraded in an update before that is a failure.
	grace = 40 * time.Minute
	// onePass covers a pass and the pause after it, so all that status can be behind.
	onePass = 15 * time.Minute
)

// statusJudge compares what the ClusterVersion says with what the cluster shows.
type statusJudge struct {
	*judge
	operators map[string]*operatorHistory
	// troubled is when each Deployment was last seen failed, or had a write refused.
	troubled map[sim.Key]time.Duration
	// failing is when Failing was last true.
	failing time.Duration
	// lies are the findings that last until the status changes.
	lies map[string]*entry
}

// operatorHistory is when an operator was in each state.
type operatorHistory struct {
	unavailable, degraded, settled spell
	event                          sim.EventID
}

// spell is the last stretch of time in which something held.
type spell struct {
	from, to  time.Duration
	ever, now bool
}

func (s *spell) set(holds bool, now time.Duration) {
	if holds && !s.now {
		s.from = now
	}
	if holds || s.now {
		s.to, s.ever = now, true
	}
	s.now = holds
}

func (s *spell) since(then time.Duration) bool { return s.now || s.ever && s.to >= then }

// honestStatus holds when Completed is reported only when true, a wait within
// its deadline is not reported as a failure, and a lasting failure is reported
// with its cause.
func honestStatus(j *judge) {
	s := &statusJudge{judge: j, operators: map[string]*operatorHistory{}, troubled: map[sim.Key]time.Duration{}, lies: map[string]*entry{}}
	for _, operator := range j.in.View.List(operatorKind, "") {
		s.operatorChanged(kube.Change{New: operator})
	}
	j.watch(operatorKind, s.operatorChanged)
	j.watch(kube.Deployments.GroupKind, func(change kube.Change) {
		if failedDeployment(change.Old) || failedDeployment(change.New) {
			s.troubled[kube.KeyOf(change.Latest())] = j.now()
		}
	})
	j.OnRequest(func(exchange kube.Exchange) {
		if exchange.Err != nil && exchange.Kind == kube.Deployments.GroupKind && orchestrates(exchange.Event.Actor) {
			s.troubled[exchange.Event.Key] = j.now()
		}
	})
	j.updates.onVersion = append(j.updates.onVersion, s.versionChanged)
	j.updates.onApply = append(j.updates.onApply, func(i int, write sim.Event) {
		if t := j.updates.target; t.claimed != 0 && !s.disturbed(t.accepted.at-staleness, staleFaults) {
			s.reportEarlyClaim(t, i, "was yet to be applied", write.ID)
		}
	})
	j.updates.onMended = append(j.updates.onMended, s.checkRefusalNamed)
	j.AtEnd(func() {
		if t := j.updates.target; t != nil && j.outcome != invariant.Crashed {
			for i := range t.tasks {
				s.checkRefusalNamed(i)
			}
			s.checkOperatorNamed("")
		}
	})
}

func (s *statusJudge) operatorChanged(change kube.Change) {
	name := change.Latest().GetName()
	h := s.operators[name]
	if h == nil {
		h = &operatorHistory{}
		s.operators[name] = h
	}
	isUnavailable, isDegraded := unavailable(change.New), degraded(change.New)
	if h.unavailable.now && !isUnavailable || h.degraded.now && !isDegraded {
		s.checkOperatorNamed(name)
	}
	if isUnavailable != h.unavailable.now || isDegraded != h.degraded.now {
		h.event = change.Event
	}
	h.unavailable.set(isUnavailable, s.now())
	h.degraded.set(isDegraded, s.now())
	h.settled.set(!isUnavailable && !isDegraded, s.now())
}

func (s *statusJudge) versionChanged(old kube.Object, event sim.EventID) {
	version, t := s.updates.version, s.updates.target
	if old == nil || old.GetGeneration() != version.GetGeneration() {
		return
	}
	s.Checked(versionKey.String())
	failing, progressing := conditionOf(version, api.Failing), conditionOf(version, api.Progressing)
	opaque := ""
	for _, c := range [...]condition{failing, progressing} {
		if strings.Contains(c.message, "unknown error") && !s.quotesOperator("unknown error") {
			opaque = fmt.Sprintf("status names no cause: %q", c.message)
		}
	}
	s.lie("opaque", finding{message: opaque, causes: []sim.EventID{event}, advice: "Status must name what the update waits for, or what failed."})
	if failing != conditionOf(old, api.Failing) {
		var f finding
		if failing.status == isTrue && t != nil {
			f = s.waitAsFailure(t, failing)
			f.causes = append(f.causes, event)
		}
		s.lie("wait", f)
	}
	if failing.status == isTrue || conditionOf(old, api.Failing).status == isTrue {
		s.failing = s.now()
	}
	if t != nil && t.accepted.event != 0 && t.claimed == 0 && !underWay(version) && len(list(version, "status", "history")) > 0 {
		t.claimed = event
		for i := range t.tasks {
			if state := t.undone(i); state != "" && !s.disturbed(t.accepted.at-staleness, staleFaults) {
				s.reportEarlyClaim(t, i, state, 0)
				break
			}
		}
	}
}

// lie opens a finding while it has a message, and closes it once it has none.
func (s *statusJudge) lie(topic string, f finding) {
	switch told := s.lies[topic]; {
	case told == nil && f.message != "":
		f.subject, f.topic = versionKey.String(), topic
		s.lies[topic] = s.open(f)
	case told != nil && f.message == "":
		s.close(told)
		delete(s.lies, topic)
	}
}

func (s *statusJudge) quotesOperator(words string) bool {
	return slices.ContainsFunc(s.in.View.List(operatorKind, ""), func(operator kube.Object) bool {
		return strings.Contains(conditionOf(operator, api.Available).message+conditionOf(operator, api.Degraded).message, words)
	})
}

func (s *statusJudge) reportEarlyClaim(t *target, i int, state string, evidence sim.EventID) {
	if topic := "completed " + t.release.Image; s.lies[topic] == nil {
		s.lies[topic] = s.report(finding{
			subject: versionKey.String(), topic: topic, since: new(s.event(t.claimed).At), causes: []sim.EventID{t.accepted.event, t.claimed, evidence},
			message: fmt.Sprintf("reported %s as completed while %s (%s) %s", t.name(), t.tasks[i].Key, t.tasks[i].File, state),
			advice:  "An update is complete only when one pass has done every task. A pass that was cut short has not.",
		})
	}
}
