package openshift

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const (
	// grace is how long an operator may be degraded in an update before that is a failure.
	grace = 40 * time.Minute
	// working begins the message of an update that nothing holds.
	working = "Working towards"
	// multipleErrors is the reason of a condition that has several causes.
	multipleErrors = "MultipleErrors"
	// onePass covers a pass and the pause after it, so all that status can be behind.
	onePass = 15 * time.Minute
)

// statusChecker compares what the ClusterVersion says with what the cluster shows.
type statusChecker struct {
	*checker
	operators map[string]*operatorHistory
	// troubled is when each workload was last seen failed, a Deployment had a write refused,
	// or a lasting refusal of any object ended.
	troubled map[sim.Key]time.Duration
	// failing is when Failing was last true.
	failing time.Duration
	// lies are the findings that last until the status changes.
	lies map[string]*invariants.Entry
}

// operatorHistory is when an operator was in each state.
type operatorHistory struct {
	unavailable, degraded, settled invariants.Interval
	event                          sim.EventID
	// created is when its object was last made.
	created time.Duration
}

// honestStatus holds when Completed is reported only when true, a wait within
// its deadline is not reported as a failure, and a lasting failure is reported
// with its cause.
func honestStatus(c *checker) {
	s := &statusChecker{checker: c, operators: map[string]*operatorHistory{}, troubled: map[sim.Key]time.Duration{}, lies: map[string]*invariants.Entry{}}
	for _, operator := range c.View.List(operatorKind, "") {
		s.operatorChanged(kube.Change{New: operator})
	}
	c.Watch(operatorKind, s.operatorChanged)
	for _, kind := range []schema.GroupKind{kube.Deployments.GroupKind, kube.DaemonSets.GroupKind, kube.Jobs.GroupKind} {
		c.Watch(kind, func(change kube.Change) {
			if failsItsTask(change.Old) || failsItsTask(change.New) {
				s.troubled[kube.KeyOf(change.Latest())] = c.Now()
			}
		})
	}
	c.OnRequest(func(exchange kube.Exchange) {
		if exchange.Err != nil && exchange.Kind == kube.Deployments.GroupKind && c.ByUpdater(exchange.Event) {
			s.troubled[exchange.Event.Key] = c.Now()
		}
	})
	c.updates.onVersion = append(c.updates.onVersion, s.versionChanged)
	c.updates.onApply = append(c.updates.onApply, func(i int, write sim.Event) {
		if t := c.updates.target; t.claimed != 0 && !s.Disturbed(t.accepted.At-invariants.Staleness, faults.Lags) {
			s.reportEarlyClaim(t, i, "was yet to be applied", write.ID)
		}
	})
	c.updates.onMended = append(c.updates.onMended, s.checkRefusalNamed, s.refusalEnded)
	c.AtEnd(func() {
		if t := c.updates.target; t != nil && c.Outcome != invariant.Crashed {
			for i := range t.tasks {
				s.checkRefusalNamed(i)
			}
			s.checkOperatorNamed("")
		}
	})
}

// refusalEnded passes over a write that went through on a quick retry, which held no pass.
func (s *statusChecker) refusalEnded(i int) {
	if task := &s.updates.target.tasks[i]; s.Now()-task.refusal.first.At > time.Minute {
		s.troubled[task.Key] = s.Now()
	}
}

func (s *statusChecker) operatorChanged(change kube.Change) {
	name := change.Latest().GetName()
	h := s.operators[name]
	if h == nil {
		h = &operatorHistory{}
		s.operators[name] = h
	}
	isUnavailable, isDegraded := unavailable(change.New), degraded(change.New)
	if h.unavailable.Now && !isUnavailable || h.degraded.Now && !isDegraded {
		s.checkOperatorNamed(name)
	}
	if change.Old == nil {
		h.created = s.Now()
	}
	if isUnavailable != h.unavailable.Now || isDegraded != h.degraded.Now {
		h.event = change.Event
	}
	h.unavailable.Set(isUnavailable, s.Now())
	h.degraded.Set(isDegraded, s.Now())
	h.settled.Set(!isUnavailable && !isDegraded, s.Now())
}

func (s *statusChecker) versionChanged(old kube.Object, event sim.EventID) {
	version, t := s.updates.version, s.updates.target
	if old == nil || old.GetGeneration() != version.GetGeneration() {
		return
	}
	s.Checked(versionKey.String())
	if how := rewritten(old, version); how != "" && s.ByUpdater(s.Event(event)) {
		s.Report(invariants.Finding{
			Subject: versionKey.String(), Topic: "past", Message: how, Causes: []sim.EventID{event}, Advice: "Status may add to what it has said, and not rewrite it.",
		})
	}
	failing, progressing := conditionOf(version, api.Failing), conditionOf(version, api.Progressing)
	opaque := ""
	// Progressing may leave the name to Failing, if that has one cause.
	switch held := progressing.status == isTrue && (progressing.reason != "" || !strings.HasPrefix(cmp.Or(progressing.message, working), working)); {
	case t == nil || !underWay(version):
	case failing.status == isTrue && !t.mentionedIn(failing.message) && !blamesServer(failing):
		opaque = fmt.Sprintf("status names no cause: %q", failing.message)
	case held && (failing.status != isTrue || progressing.reason == multipleErrors) && !t.mentionedIn(progressing.message) && !blamesServer(progressing):
		opaque = fmt.Sprintf("status names no cause: %q", progressing.message)
	}
	s.lie("opaque", invariants.Finding{Message: opaque, Causes: []sim.EventID{event}, Advice: "Status must name what the update waits for, or what failed."})
	if failing != conditionOf(old, api.Failing) {
		var f invariants.Finding
		if failing.status == isTrue && t != nil {
			f = s.waitAsFailure(t, failing)
			f.Causes = append(f.Causes, event)
		}
		s.lie("wait", f)
	}
	if failing.status == isTrue || conditionOf(old, api.Failing).status == isTrue {
		s.failing = s.Now()
	}
	if t != nil && t.accepted.Event != 0 && t.claimed == 0 && !underWay(version) && len(list(version, "status", "history")) > 0 {
		t.claimed = event
		for i := range t.tasks {
			if state := t.undone(i); state != "" && !s.Disturbed(t.accepted.At-invariants.Staleness, faults.Lags) {
				s.reportEarlyClaim(t, i, state, 0)
				break
			}
		}
	}
}

// lie opens a finding while it has a message, and closes it once it has none.
func (s *statusChecker) lie(topic string, f invariants.Finding) {
	switch told := s.lies[topic]; {
	case told == nil && f.Message != "":
		f.Subject, f.Topic = versionKey.String(), topic
		s.lies[topic] = s.Open(f)
	case told != nil && f.Message == "":
		s.Close(told)
		delete(s.lies, topic)
	}
}

func (s *statusChecker) reportEarlyClaim(t *target, i int, state string, evidence sim.EventID) {
	if topic := "completed " + t.release.Image; s.lies[topic] == nil {
		s.lies[topic] = s.Report(invariants.Finding{
			Subject: versionKey.String(), Topic: topic, Since: new(s.Event(t.claimed).At), Causes: []sim.EventID{t.accepted.Event, t.claimed, evidence},
			Message: fmt.Sprintf("reported %s as completed while %s (%s) %s", t.name(), t.tasks[i].Key, t.tasks[i].File, state),
			Advice:  "An update is complete only when one pass has done every task. A pass that was cut short has not.",
		})
	}
}

func failsItsTask(workload kube.Object) bool {
	set, isSet := workload.(*appsv1.DaemonSet)
	return isSet && set.DeletionTimestamp != nil || invariants.FailedDeployment(workload) || invariants.FailedJob(workload)
}
