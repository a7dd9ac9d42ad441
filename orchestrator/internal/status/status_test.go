package status

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
)

var noon = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

func updating() *Editor {
	e := Edit(api.ClusterVersionStatus{}, noon, &seams.Sync{ListAsFailing: ListAsFailing, Summarize: Summarize})
	e.Begin(api.UpdateHistory{Version: "2.0.0"}, "hash")
	return e
}

func down(name string) Problem {
	return Problem{Reason: "ClusterOperatorNotAvailable", Subject: name, State: "not available"}
}

func TestFailuresAreFolded(t *testing.T) {
	g, e := NewWithT(t), updating()
	e.Report(Report{Problems: []Problem{down("b"), down("a")}})
	g.Expect(e.Get(api.Failing)).To(And(HaveField("Reason", "ClusterOperatorsNotAvailable"),
		HaveField("Message", "Cluster operators a, b are not available; still retrying, failing since 2026-01-01T12:00:00Z")))

	e = Edit(e.Status, noon.Add(time.Hour), &seams.Sync{ListAsFailing: ListAsFailing, Summarize: Summarize})
	e.Report(Report{Problems: []Problem{{Reason: "UpdatePayloadFailed", Detail: "Could not update x"}, down("a")}})
	g.Expect(e.Get(api.Failing)).To(And(HaveField("Reason", "MultipleErrors"), HaveField("Message",
		"Multiple errors are preventing progress:\n* Cluster operator a is not available\n* Could not update x\nstill retrying, failing since 2026-01-01T12:00:00Z")))
	g.Expect(e.Get(api.Progressing).Message).To(HavePrefix("Unable to apply 2.0.0: Cluster operator a is not available; Could not update x; still retrying"))
}

func TestWaitsOfSeveralKindsAreNoFailure(t *testing.T) {
	g, e := NewWithT(t), updating()
	e.Report(Report{Done: 2, Total: 3, Problems: []Problem{
		{Severity: Wait, Reason: "ClusterOperatorDegraded", Subject: "a", State: "degraded", Deadline: 40 * time.Minute},
		{Severity: Wait, Reason: "ClusterOperatorUpdating", Subject: "100%s", State: "updating versions", Overdue: SlowWait},
	}})
	g.Expect(e.Get(api.Failing).Status).To(BeEquivalentTo("False"))
	g.Expect(e.Get(api.Progressing).Message).To(Equal("Working towards 2.0.0: 2 of 3 done (66% complete), waiting on 100%s, waiting up to 40 minutes on a"))
}

func TestHistoryIsBounded(t *testing.T) {
	g, e := NewWithT(t), updating()
	for i := range 2 * maxHistory {
		e.Begin(api.UpdateHistory{Version: fmt.Sprint(i)}, "")
	}
	g.Expect(e.Status.History).To(HaveLen(maxHistory))
	g.Expect(e.Status.History[0].Version).To(Equal("199"))
	g.Expect(e.Status.History[maxHistory-1].Version).To(Equal("2.0.0"))
}
