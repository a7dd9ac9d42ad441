package defects_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/sim"
)

// statefulPair is a cluster that runs one StatefulSet of two replicas.
type statefulPair struct {
	Gomega
	*cluster.Cluster
	kernel *sim.Kernel
}

func newStatefulPair(g Gomega, seed uint64, policy appsv1.PodManagementPolicyType, decisions seams.Cluster) statefulPair {
	kernel := sim.New(sim.Options{Seed: seed})
	c, err := cluster.New(kernel, cluster.Options{Seams: decisions})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.AddNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}})).To(Succeed())
	p, labels := statefulPair{g, c, kernel}, map[string]string{"app": "db"}
	p.send(kube.Create, &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(2)), PodManagementPolicy: policy, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "db:1"}}},
			},
		},
	})
	p.createdIn(5 * time.Minute)
	return p
}

func (p statefulPair) send(verb kube.Verb, object kube.Object) {
	p.Expect(p.Write(kube.Request{Verb: verb, Object: object})).Error().NotTo(HaveOccurred())
}

func (p statefulPair) changeTemplate() {
	set := kube.StatefulSets.Get(p.View(), "default", "db").DeepCopy()
	set.Spec.Template.Spec.Containers[0].Image = "db:2"
	p.send(kube.Update, set)
}

// createdIn runs the cluster, and names the pods that are created meanwhile.
func (p statefulPair) createdIn(duration time.Duration) (names []string) {
	trace := p.kernel.Trace()
	from := trace.Len()
	p.Expect(p.kernel.Run(duration)).To(Succeed())
	for id := from + 1; id <= trace.Len(); id++ {
		if event := trace.Event(sim.EventID(id)); event.Verb == "create" && event.Key.Kind == "Pod" {
			names = append(names, event.Key.Name)
		}
	}
	return names
}

func (p statefulPair) revisions(number int64) (revisions []*appsv1.ControllerRevision) {
	for _, revision := range kube.ControllerRevisions.List(p.View(), "default") {
		if revision.Revision == number {
			revisions = append(revisions, revision)
		}
	}
	return revisions
}

func (p statefulPair) expectOneRollThenSilence() {
	p.Expect(p.createdIn(30 * time.Minute)).To(Equal([]string{"db-1", "db-0"}))
	events := p.kernel.Trace().Len()
	p.createdIn(2 * time.Hour)
	p.Expect(p.kernel.Trace().Len()).To(Equal(events))
}

func TestUnorderedRevisions(t *testing.T) {
	defect, err := defects.Find("unordered-revisions")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var faulty seams.Seams
	defect.Install(&faulty)

	for name, check := range map[string]struct {
		seams seams.Cluster
		run   func(statefulPair)
	}{
		"a stale cache makes twins, and pods are re-created without end": {faulty.Cluster, func(p statefulPair) {
			p.StaleCache("statefulset-controller", "ControllerRevision", 5*time.Second, time.Minute)
			p.changeTemplate()
			p.createdIn(10 * time.Minute)
			p.Expect(len(p.revisions(2))).To(BeNumerically(">=", 2))
			for range 4 {
				p.Expect(p.createdIn(30 * time.Minute)).NotTo(BeEmpty())
			}
		}},
		"so does a lag in all kinds, if it outlasts the resync": {faulty.Cluster, func(p statefulPair) {
			p.StaleCache("statefulset-controller", "", 45*time.Second, 2*time.Minute)
			p.changeTemplate()
			p.createdIn(15 * time.Minute)
			p.Expect(len(p.revisions(2))).To(BeNumerically(">=", 2))
			p.Expect(p.createdIn(15 * time.Minute)).NotTo(BeEmpty())
		}},
		"the defect does no harm without a stale cache": {faulty.Cluster, func(p statefulPair) {
			p.changeTemplate()
			p.expectOneRollThenSilence()
		}},
		"a stale cache does no harm without the defect": {run: func(p statefulPair) {
			p.StaleCache("statefulset-controller", "ControllerRevision", 5*time.Second, time.Minute)
			p.changeTemplate()
			p.expectOneRollThenSilence()
			p.Expect(p.revisions(2)).To(HaveLen(1))
		}},
		"a late twin causes one roll without the defect": {run: func(p statefulPair) {
			twin := p.revisions(1)[0].DeepCopy()
			twin.Name, twin.ResourceVersion = "db-twin", ""
			p.send(kube.Create, twin)
			p.expectOneRollThenSilence()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(50) {
				for _, policy := range []appsv1.PodManagementPolicyType{appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement} {
					g := NewGomega(func(message string, _ ...int) { t.Fatalf("seed %d, %s: %s", seed, policy, message) })
					check.run(newStatefulPair(g, seed, policy, check.seams))
				}
			}
		})
	}
}
