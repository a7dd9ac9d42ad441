package defects_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/defects"
)

const askForPatch = "desiredUpdate: {version: 1.0.1}"

// slowFirstLevel is an update whose first operators never finish.
func slowFirstLevel(r *syncRig) {
	r.install(syncConfigMap, syncOperator)
	r.spec(askForPatch)
	r.run(20 * time.Minute)
}

var syncCases = []struct {
	defect        string
	observe       func(*syncRig) any
	faulty, sound types.GomegaMatcher
}{
	{"overrides-allow-patch", func(r *syncRig) any {
		r.install(syncConfigMap, syncOperator)
		r.spec(askForPatch + ", overrides: [{kind: ConfigMap, namespace: default, name: a, unmanaged: true}]")
		r.run(time.Hour)
		return r.newest()
	}, Equal("1.0.1 Partial"), Equal("1.0.0 Completed")},

	{"opaque-errors", func(r *syncRig) any {
		r.install(syncWorkload, syncOperator)
		r.spec(askForPatch)
		r.run(time.Minute)
		return r.message(api.Progressing)
	}, Equal("Unable to apply 1.0.1: an unknown error has occurred: MultipleErrors"), HaveSuffix("(25% complete), waiting on a, b")},

	{"timed-out-pass-succeeds", func(r *syncRig) any {
		slowFirstLevel(r)
		return r.newest() + ", c at " + r.applied("c")
	}, Equal("1.0.1 Completed, c at 1.0.1"), Equal("1.0.1 Partial, c at 1.0.0")},

	{"cancelled-pass-hangs", func(r *syncRig) any {
		r.install(syncConfigMap)
		// Two workers repair four components, and the request comes while they are at it.
		for _, name := range []string{"a", "b", "c", "d"} {
			r.Expect(r.cluster.Write(kube.Request{Verb: kube.Delete, Kind: kube.ConfigMaps.GroupKind, Namespace: "default", Name: name})).Error().NotTo(HaveOccurred())
		}
		for len(kube.ConfigMaps.List(r.cluster.View(), "default")) == 0 {
			r.run(5 * time.Millisecond)
		}
		r.spec(askForPatch + ", overrides: [{kind: Secret, name: any, unmanaged: false}]")
		r.run(time.Hour)
		return r.newest()
	}, Equal("1.0.1 Partial"), Equal("1.0.1 Completed")},

	{"cancel-between-levels-panics", func(r *syncRig) any {
		slowFirstLevel(r)
		return r.crash
	}, MatchError(ContainSubstring("index out of range [0] with length 0")), Succeed()},

	{"precreate-overridden-operator", func(r *syncRig) any {
		r.spec("overrides: [{kind: ClusterOperator, group: config.openshift.io, name: a, unmanaged: true}]")
		r.install(syncOperator)
		return r.cluster.View().List(api.ClusterOperatorKind.GroupKind(), "")
	}, HaveLen(4), HaveLen(3)},

	{"current-version-from-target", func(r *syncRig) any {
		r.install(syncOperator)
		r.report("a", "1.0.0", api.Upgradeable)
		r.spec("desiredUpdate: {image: " + r.releases[1].Image + "}")
		r.run(time.Minute)
		return r.newest()
	}, Equal("1.0.0 Completed"), Equal("1.0.1 Partial")},

	{"refusal-never-rechecked", func(r *syncRig) any {
		r.install(syncConfigMap)
		r.spec(askForPatch + ", overrides: [{kind: Secret, name: any, unmanaged: true}]")
		r.run(time.Minute)
		r.spec("overrides: null")
		r.run(time.Hour)
		return r.newest()
	}, Equal("1.0.0 Completed"), Equal("1.0.1 Completed")},

	{"overrides-ignore-group", func(r *syncRig) any {
		r.install(syncConfigMap, syncLookalike)
		r.spec("desiredUpdate: {version: 1.0.1, force: true}, overrides: [{kind: ConfigMap, group: config.openshift.io, namespace: default, name: a, unmanaged: true}]")
		r.run(time.Minute)
		return r.applied("a")
	}, Equal("1.0.0"), Equal("1.0.1")},

	{"failing-lists-waits", func(r *syncRig) any {
		slowFirstLevel(r)
		r.report("a", "1.0.0", api.Available)
		r.run(time.Minute)
		r.Expect(r.message(api.Failing)).To(ContainSubstring("a is not available"))
		return r.message(api.Failing)
	}, ContainSubstring("b is updating versions"), Not(ContainSubstring("updating"))},

	{"operator-timer-never-cleared", func(r *syncRig) any {
		slowFirstLevel(r)
		r.report("a", "1.0.1", "")
		r.report("b", "1.0.1", "")
		r.run(25 * time.Minute)
		r.report("a", "1.0.1", api.Degraded)
		r.run(time.Minute)
		return r.message(api.Progressing)
	}, HavePrefix("Unable to apply 1.0.1: Cluster operator a is degraded"), HaveSuffix("waiting up to 40 minutes on a")},

	{"ignore-run-levels", func(r *syncRig) any {
		slowFirstLevel(r)
		return r.applied("c")
	}, Equal("1.0.1"), Equal("1.0.0")},
}

func TestOrchestratorDefects(t *testing.T) {
	for _, c := range syncCases {
		t.Run(c.defect, func(t *testing.T) {
			g := NewWithT(t)
			defect, err := defects.Find(c.defect)
			g.Expect(err).NotTo(HaveOccurred())
			var faulty seams.Seams
			defect.Install(&faulty)
			g.Expect(c.observe(newSyncRig(t, faulty))).To(c.faulty, "with the defect")

			sound := newSyncRig(t, seams.Seams{})
			g.Expect(c.observe(sound)).To(c.sound, "without the defect")
			g.Expect(sound.crash).To(Succeed())
		})
	}
}
