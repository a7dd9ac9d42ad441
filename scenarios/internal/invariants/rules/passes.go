package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/kube"

	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

const (
	// taskTime is the most that one try of a task takes.
	taskTime = 60 * time.Millisecond
	// A process draws its period between these.
	shortPeriod, longPeriod = 2 * time.Minute, 4 * time.Minute
	hurryDelay              = 2 * time.Second
	// errorTime is how long the tries of a task take that keeps failing.
	errorTime = 23*time.Second + 2*taskTime
)

// pass is one that the trace has told of.
type pass struct {
	event sim.EventID
	mode  string
	goal  goal
	// first is set if it is the process's first, and newGoal if it may have begun just before the process saw one.
	first, newGoal bool
	// over is when it must have ended.
	start, over time.Duration
	// steady is unset if what it meets has changed since it began, and troubled is set if a request failed.
	steady, troubled bool
	// lacksKind is set if a try may fail with no request.
	lacksKind bool
	// judged is set once its outcome is known, and then the others are.
	judged, succeeded, idle bool
	// failed is what the trace said of its failure.
	failed string
}

// pace is when the next pass may and must start.
type pace struct {
	pass *pass
	// unjudged has the starts of the passes whose outcome is not known.
	unjudged []time.Duration
	// failures bounds how many of the process's passes have failed.
	fewestFailures, mostFailures int
	// goalMoved, mayHurry and drifted say what has happened since the last pass began.
	goalMoved, mayHurry, drifted bool
	// stirred is when an operator or an object of a release last changed.
	stirred time.Duration
	// unsure is set while the last write of the status has failed, which may be an acceptance.
	unsure bool
	// before is the pass before this one, if it had the same goal.
	before *pass
	// done is the most tasks that a pass over this goal has done, or -1 if that is not known.
	done int
}

func (o *orchestrator) onEvent(event sim.Event) {
	switch event.Verb {
	case verbs.PassStarted:
		o.passStarted(event)
	case verbs.PassFailed:
		o.pass.failed = event.Note
		o.judgeCancellation(event)
		o.judgeHaste()
	case verbs.LevelStarted:
		o.judgeLevel(event)
	case verbs.TaskWaiting, verbs.TaskFailed:
		o.taskTold(event)
	default:
		o.updateTold(event)
	}
}

func (o *orchestrator) upset() {
	if o.pass != nil {
		o.pass.steady = false
	}
}

// firstUnjudged returns the start of the first pass after a time whose outcome is not known.
func (o *orchestrator) firstUnjudged(after time.Duration) time.Duration {
	i, _ := slices.BinarySearch(o.unjudged, after+1)
	return o.unjudged[i]
}

func (o *orchestrator) passStarted(event sim.Event) {
	previous := o.pass
	p := &pass{event: event.ID, goal: o.goal, first: previous == nil, newGoal: o.goalMoved, start: event.At, steady: true}
	if previous != nil && previous.newGoal && p.start-previous.start <= taskTime {
		o.goalMoved = true
	}
	for _, mode := range []string{initializing, updating, reconciling} {
		if event.Note == mode+" "+o.version.Status.Desired.Version {
			p.mode = mode
		}
	}
	o.require(p.mode != "" && o.goal.release != nil, versionKey, "a pass began over another release than the one in force: %s", event.Note)
	if since := cmp.Or(previous, &pass{start: o.started}).start; p.mode != "" && o.calmSince(since-syncRetry) {
		o.judgeMode(p, previous, event)
		o.judgeStart(previous)
	}
	switch {
	case previous == nil || previous.goal != p.goal:
		o.done = 0
	case !previous.judged || o.goalMoved:
		o.done = -1
	}
	if p.lacksKind = o.lacksKind(p.mode); p.lacksKind {
		p.steady, p.troubled = false, true
	}
	if o.before = previous; o.goalMoved {
		o.before = nil
	}
	o.pass, o.unjudged = p, append(o.unjudged, p.start)
	// The pass may not have seen a change of this very instant.
	o.goalMoved, o.mayHurry, o.drifted = false, o.mayHurry && o.stirred == p.start, o.drifted && o.stirred == p.start
	o.mostFailures++
	if o.goal.release != nil {
		p.over = p.start + o.longestPass(p.mode)
		o.timers.After(p.over-p.start, func() { o.judgePass(p) })
	}
}

// lacksKind reports whether a pass may come to an object before its definition, and fail with no request.
func (o *orchestrator) lacksKind(mode string) bool {
	return slices.ContainsFunc(o.tasks, func(definition *task) bool {
		return definition.Key.Kind == kube.CRDs.Kind && o.get(definition.Key) == nil && slices.ContainsFunc(o.tasks, func(t *task) bool {
			return strings.HasSuffix(definition.Key.Name, "."+t.Key.Group) && (t.n < definition.n || !t.after(definition, mode))
		})
	})
}

func (o *orchestrator) judgeMode(p, previous *pass, event sim.Event) {
	history, modes := o.version.Status.History, []string{reconciling, updating}
	switch open := history[0].State != api.CompletedUpdate; {
	case open && len(history) == 1 && !history[0].Verified:
		modes = []string{initializing}
	case open:
		modes = []string{updating}
		o.require(!history[0].Verified || o.causeOf(event).Verb == verbs.UpdateAccepted, versionKey, "a pass of an update does not follow from its acceptance in the trace")
	case previous != nil && previous.goal != p.goal, previous != nil && previous.mode == updating && previous.judged && !previous.succeeded:
		modes = []string{updating}
	case !o.goalMoved && (previous == nil || previous.mode == reconciling || previous.succeeded):
		modes = []string{reconciling}
	}
	o.require(slices.Contains(modes, p.mode), versionKey, "a pass is %s where it should be %s", p.mode, modes[0])
}

// judgeStart requires that a pass begins no sooner than it may.
func (o *orchestrator) judgeStart(previous *pass) {
	if previous == nil || o.goalMoved {
		return
	}
	least := backoff(shortPeriod, o.fewestFailures-1)
	switch {
	case previous.succeeded:
		least = shortPeriod
		o.require(!previous.idle || o.drifted, versionKey, "a pass began with nothing to look at")
	case o.mayHurry && previous.mode != reconciling:
		least = hurryDelay
	}
	o.require(o.now()-previous.start >= least, versionKey, "a pass began too early, %s after the one before", o.now()-previous.start)
}

// backoff is the wait after a failed pass, which doubles with each earlier failure.
func backoff(period time.Duration, failures int) time.Duration {
	return period >> (3 - min(max(failures, 0), 3))
}

// longestPass is the time of the longest chain of tasks, and of waiting for a worker.
func (o *orchestrator) longestPass(mode string) time.Duration {
	ends, longest, total := make([]time.Duration, len(o.tasks)), time.Duration(0), time.Duration(0)
	for i, t := range o.tasks {
		own := taskTime
		if h, _ := o.in(mode, t); h.reason == taskError {
			own = errorTime
		}
		for j, earlier := range o.tasks[:i] {
			if t.after(earlier, mode) {
				ends[i] = max(ends[i], ends[j])
			}
		}
		ends[i] += own
		longest, total = max(longest, ends[i]), total+own
	}
	workers := map[string]int{updating: 16, reconciling: 2}[mode]
	return longest + total/time.Duration(cmp.Or(workers, len(o.tasks)+1)) + taskTime
}

// expectPass requires that another pass has begun after some time, if it is still owed then.
func (o *orchestrator) expectPass(within time.Duration, after string, owed func(since time.Duration) bool) {
	p, since := o.pass, o.now()
	if p != nil {
		since = p.start
	}
	began := o.started
	o.timers.After(within, func() {
		late := o.pass == p && o.started == began && o.goal.release != nil && owed(since-syncRetry)
		o.require(!late, versionKey, "no pass began within %s of %s", invariants.Lasting(within), after)
	})
}

// awaitPass expects a pass for a new goal or a new process.
func (o *orchestrator) awaitPass() {
	goal := o.goal
	o.expectPass(2*taskTime, "a start or a new goal", func(since time.Duration) bool {
		return o.seesSince(since) && !o.unsure && o.goal == goal && (o.pass == nil || o.pass.goal != goal)
	})
}

// hurry expects a pass soon, unless the one under way succeeds.
func (o *orchestrator) hurry() {
	o.mayHurry, o.stirred = true, o.now()
	if p := o.pass; p != nil && p.mode != reconciling && o.started < o.now() {
		o.expectPass(max(p.over-o.now(), 0)+hurryDelay+taskTime, "a change to what it waits for", func(since time.Duration) bool {
			unhealthy := slices.ContainsFunc(o.tasks, func(t *task) bool { return t.hold.reason == taskError && t.changed >= p.start || t.failed >= p.start })
			return o.calmSince(since) && !p.troubled && !unhealthy && o.version.Status.History[0].State != api.CompletedUpdate
		})
	}
}

// awaitRepair expects the next of the passes that follow a success.
func (o *orchestrator) awaitRepair() {
	if p := o.pass; p != nil && p.succeeded {
		o.expectPass(longPeriod+p.over-p.start, "a change that needs repair", o.calmSince)
	}
}

// judgePass works out what a pass has found, if nothing changed under it.
func (o *orchestrator) judgePass(p *pass) {
	if o.pass != p || !p.steady || !o.calmSince(p.start-syncRetry) {
		return
	}
	var problems []problem
	var blocking []*task
	done, wrote := 0, false
	p.succeeded = true
	for _, t := range o.tasks {
		if t.skipped || slices.ContainsFunc(blocking, func(earlier *task) bool { return t.after(earlier, p.mode) }) {
			continue
		}
		o.require(o.applied(t, p), t.Key, "was not merged by a pass that came to it")
		wrote = wrote || t.written.ID > p.event || o.edited[t.Key] >= p.start
		h, blocks := o.in(p.mode, t)
		if o.look(t, h, p); blocks {
			blocking = append(blocking, t)
		}
		if h.reason != "" {
			problems = append(problems, o.problemOf(t, h, p))
		}
		if h.reason == "" || p.mode == initializing && h.reason == operatorDegraded {
			done++
		} else {
			p.succeeded = false
		}
	}
	p.judged, p.idle = true, p.succeeded && p.mode == reconciling && !wrote
	o.unjudged = o.unjudged[:len(o.unjudged)-1]
	if o.done >= 0 {
		o.done = max(o.done, done)
	}
	o.judgeReport(p, problems, done)
	within := longPeriod
	if p.succeeded {
		o.mostFailures--
	} else {
		o.fewestFailures++
		within = backoff(longPeriod, o.mostFailures-1) * 6 / 5
	}
	if !p.succeeded || p.mode != reconciling {
		o.expectPass(within, "one that left work to do", o.calmSince)
	}
}

// judgeHaste requires that a failed pass has taken no time, if the one before it saw all as it is.
func (o *orchestrator) judgeHaste() {
	p, before := o.pass, o.before
	if before == nil || !before.judged || before.mode != p.mode || p.mode == initializing || o.goalMoved || p.troubled || o.stirred >= before.start || !o.calmSince(before.start) {
		return
	}
	o.require(o.now() == p.start || slices.ContainsFunc(o.tasks, func(t *task) bool {
		return t.hold.reason == taskError || max(t.written.At, t.changed) >= before.start
	}), versionKey, "a pass took %s to look at what it knew", o.now()-p.start)
}

// awaitProgress requires that the first task which a new release gets done soon shows in the status.
func (o *orchestrator) awaitProgress(t *task, p *pass) {
	const within = 5*time.Second + time.Millisecond
	if p.mode != updating || t.deletes || t.kind == "Job.batch" || kube.TemplateOf(o.get(t.Key)) != nil || t.Key.Kind == kube.CRDs.Kind {
		return
	}
	o.timers.After(within, func() {
		silent := api.FindCondition(o.version.Status.Conditions, api.Progressing).Message == "Working towards "+o.version.Status.Desired.Version
		o.require(!silent || o.pass != p || o.goalMoved || !o.calmSince(p.start-syncRetry), versionKey, "does not report the progress of a pass")
	})
}
