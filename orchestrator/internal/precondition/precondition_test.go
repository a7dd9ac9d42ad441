package precondition

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
)

var strict = Options{Seams: &seams.Sync{RaisesMinor: RaisesMinor, OverridesBlock: func(bool) bool { return true }}}

// at returns a cluster that has completed each version, newest first.
func at(versions ...string) *api.ClusterVersion {
	cv := &api.ClusterVersion{}
	cv.Status.Desired.Version = versions[0]
	for _, version := range versions {
		cv.Status.History = append(cv.Status.History, api.UpdateHistory{Version: version, State: api.CompletedUpdate})
	}
	return cv
}

func reasons(findings []Finding, blocks bool) string {
	var all []string
	for _, finding := range findings {
		if reason, _ := Combine(finding.Causes); finding.Blocks == blocks {
			all = append(all, reason)
		}
	}
	return strings.Join(all, " ")
}

func TestVersions(t *testing.T) {
	for _, c := range []struct{ history, target, blocks string }{
		{"4.19.3", "4.19.4", ""},
		{"4.19.3", "4.20.0-rc.1", ""},
		{"4.19.3", "4.21.0", "MultipleMinorVersionsUpdate"},
		{"4.22.3", "5.0.1", ""},
		{"4.22.3", "5.1.0", "MajorVersionUpdate"},
		{"1.9.0", "2.0.0", "MajorVersionUpdate"},
		{"4.19.3 4.19.2 4.19.1", "4.19.2", ""},
		{"4.19.3 4.19.2 4.19.1", "4.19.1", "LowDesiredVersion"},
		{"4.19.0 4.18.9", "4.18.9", "LowDesiredVersion"},
		{"4.19.3", "4.19.2", "LowDesiredVersion"},
		{"4.19.3", "latest", "InvalidDesiredVersion"},
		{"nightly", "4.19.2", ""},
	} {
		findings := Check(at(strings.Fields(c.history)...), nil, c.target, strict)
		NewWithT(t).Expect(reasons(findings, true)).To(Equal(c.blocks), "%s to %s", c.history, c.target)
	}
}

func TestOverridesBlockEveryUpdate(t *testing.T) {
	g := NewWithT(t)
	cv := at("4.19.3", "4.19.2")
	cv.Spec.Overrides = []api.Override{{Kind: "Deployment", Name: "a"}}
	g.Expect(Objections(cv, Cluster{})).To(BeEmpty())

	cv.Spec.Overrides[0].Unmanaged = true
	objections := Objections(cv, Cluster{})
	for _, target := range []string{"4.19.2", "4.19.4", "4.20.0", "plain"} {
		g.Expect(reasons(Check(cv, objections, target, Options{AnyVersion: true, Seams: strict.Seams}), true)).To(Equal(overridesSet), target)
	}
	lenient := Options{Seams: &seams.Sync{RaisesMinor: RaisesMinor, OverridesBlock: func(raisesMinor bool) bool { return raisesMinor }}}
	g.Expect(reasons(Check(cv, objections, "4.19.4", lenient), true)).To(BeEmpty())
	g.Expect(reasons(Check(cv, objections, "4.20.0", lenient), true)).To(Equal(overridesSet))
}

func TestRecommendationsOnlyWarn(t *testing.T) {
	g := NewWithT(t)
	cv := at("4.19.0")
	g.Expect(reasons(Check(cv, nil, "4.19.1", strict), false)).To(Equal("NoChannel"))

	cv.Spec.Channel = "stable"
	cv.Status.AvailableUpdates = []api.Release{{Version: "4.19.1"}}
	cv.Status.ConditionalUpdates = []api.ConditionalUpdate{
		{Release: api.Release{Version: "4.19.2"}, Conditions: []api.Condition{{Type: "Recommended", Status: "True"}}},
		{Release: api.Release{Version: "4.19.3"}, Conditions: []api.Condition{{Type: "Recommended", Status: "False", Reason: "Leak"}}},
	}
	for target, warning := range map[string]string{"4.19.1": "", "4.19.2": "", "4.19.3": "Leak", "4.19.4": "UnknownUpdate"} {
		g.Expect(reasons(Check(cv, nil, target, strict), false)).To(Equal(warning), target)
	}
}

func TestSeveralObjections(t *testing.T) {
	g := NewWithT(t)
	operators := []Objection{{"ClusterOperator/a", "Old", "a is old"}, {"ClusterOperator/b", "Full", "b is full"}}
	reason, message := Combine(operators)
	g.Expect(reason).To(Equal("ClusterOperatorsNotUpgradeable"))
	g.Expect(message).To(HaveSuffix("\n* Old: a is old\n* Full: b is full"))

	gates := Objections(at("4.1.0"), Cluster{Gates: map[string]string{"ack-4.19-other-minor": "", "misnamed": ""}})
	g.Expect(gates).To(HaveExactElements(HaveField("Reason", "AdminAckConfigMapGateNameError")))
	reason, _ = Combine(append(operators, gates...))
	g.Expect(reason).To(Equal("MultipleReasons"))

	accepted, message := Verdict(Check(at("4.1.0"), operators, "4.3.0", strict), false)
	g.Expect(accepted).To(BeFalse())
	g.Expect(message).To(HavePrefix("Multiple precondition checks failed:\n* Precondition \"ClusterVersionGiantHop\""))
}
