package invariants

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// judge is one invariant's seat on the panel. It implements [invariant.Judge].
type judge struct {
	*Panel
	name    string
	rank    int
	checked map[string]struct{}
}

func (p *Panel) newJudge(name string) *judge {
	j := &judge{Panel: p, name: name, rank: len(p.judges), checked: map[string]struct{}{}}
	p.judges = append(p.judges, j)
	return j
}

func (j *judge) View() kube.View { return j.in.View }

func (j *judge) OnRequest(handle func(kube.Exchange)) { j.onRequest = append(j.onRequest, handle) }

func (j *judge) AtEnd(check func()) { j.onEnd = append(j.onEnd, check) }

func (j *judge) atSettled(check func()) { j.onSettled = append(j.onSettled, check) }

func (j *judge) Checked(subject string) {
	if !j.ended {
		j.checked[subject] = struct{}{}
	}
}

func (j *judge) Violate(subject, message, advice string) (over func()) {
	if j.ended {
		return func() {}
	}
	found := j.open(finding{subject: subject, message: message, advice: advice, causes: j.chain(j.watched())})
	done := false
	return func() {
		if !done {
			done = true
			j.close(found)
		}
	}
}

func (j *judge) Warn(subject, message string) {
	if !j.ended {
		j.report(finding{warning: true, subject: subject, message: message, causes: j.chain(j.watched())})
	}
}

// watched is the write that a handler is being told of. A watcher has it as the
// kernel's cause; for an observer of requests it is the newest event.
func (j *judge) watched() sim.EventID {
	if last := j.moment().event; last > 0 && j.event(last).At == j.now() {
		return last
	}
	return j.in.Kernel.Cause()
}

// report records a finding that is over. With no start, it is one of this instant.
func (j *judge) report(f finding) *entry {
	found := j.open(f)
	j.close(found)
	return found
}

// open records a finding that lasts until it is closed, or the run ends.
func (j *judge) open(f finding) *entry {
	if f.kind == "" {
		f.kind = j.name
	}
	if f.since == nil {
		f.since = new(j.now())
	}
	return j.book.open(f, j.rank)
}

func (j *judge) close(found *entry) { found.close(j.now()) }
