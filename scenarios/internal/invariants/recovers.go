package invariants

import (
	"fmt"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
)

// recovers holds when each workload that was whole at the start is whole at the end.
func recovers(j *judge) {
	j.AtEnd(func() {
		if j.outcome == invariant.Crashed {
			return // the run was cut short
		}
		for _, w := range j.census.all() {
			if w.retired {
				continue
			}
			if w.wholeAtStart && w.atStart > 0 {
				j.Checked(w.subject)
			}
			switch {
			case j.churning(w):
			case w.whole():
				if w.ailedAtStart && len(w.pods) > w.serving {
					a := j.census.ailmentOf(w)
					j.report(finding{
						warning: true, subject: w.subject, advice: a.advice(), causes: a.causes,
						message: joined(": ", "is whole, but has a further pod that is not ready, as it had before the update", a.words),
					})
				}
			case w.bare() && len(w.pods) == 0:
				reportLostPod(j, w)
			case w.wholeAtStart || w.atStart > 0:
				reportUnrecovered(j, w)
			}
		}
	})
}

func reportUnrecovered(j *judge, w *workload) {
	a := j.census.ailmentOf(w)
	f := finding{subject: w.subject, since: new(w.shortSince), advice: a.advice(), causes: append(j.story(w.losses), a.causes...)}
	if len(w.losses) == 0 {
		f.causes = append(f.causes, w.changed)
	}
	if nodes := lostNodes(w.losses); len(nodes) > 0 {
		f.node = nodes[0]
	}
	f.message = fmt.Sprintf("has %d of %d pods ready at the end", w.serving, w.replicas)
	if !w.wholeAtStart {
		f.warning = true
		f.message += fmt.Sprintf(", and had only %d before the update", w.atStart)
	}
	f.message = joined(": ", f.message, a.words)
	if w.object == nil && len(w.pods) < w.replicas && j.awaitsUncordon(w) {
		f.warning, f.advice = true, "It is expected back once "+f.node+" is uncordoned."
	}
	j.report(j.excused(f))
}

// awaitsUncordon reports whether a pod that is put back after a drain is missing
// only because that drain never ended.
func (p *Panel) awaitsUncordon(w *workload) bool {
	for _, name := range lostNodes(w.losses) {
		if node := kube.Nodes.Get(p.in.View, "", name); node != nil && node.Spec.Unschedulable {
			return true
		}
	}
	return false
}

func reportLostPod(j *judge, w *workload) {
	f := finding{
		subject: w.subject, since: new(w.shortSince), causes: j.story(w.losses),
		message: joined(": ", "has no controller, and is gone for good", tell(w.losses)),
		advice:  "Run it under a Deployment or StatefulSet, or make it again by hand after the update.",
	}
	if nodes := lostNodes(w.losses); len(nodes) > 0 {
		f.node = nodes[0]
	}
	if w.guard && (j.awaitsUncordon(w) || kube.Nodes.Get(j.in.View, "", f.node) == nil) {
		return // it stands for its node, which is still drained or was replaced
	}
	if !w.wholeAtStart || j.unpromised(w) {
		f.kind, f.warning = lostPodWarning, true
	}
	j.report(j.excused(f))
}
