package gate

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/status"
)

func TestOperator(t *testing.T) {
	g := NewWithT(t)
	want := &api.ClusterOperatorStatus{Versions: []api.OperandVersion{{Name: "operator", Version: "2"}, {Name: "server", Version: "9"}}}
	live := &api.ClusterOperatorStatus{Versions: want.Versions[:1], Conditions: []api.Condition{{Type: api.Available, Status: "True"}}}
	g.Expect(Operator("a", &api.ClusterOperatorStatus{}, live).Reason).To(Equal("ClusterOperatorNoVersions"))
	g.Expect(Operator("a", want, live).Reason).To(Equal(OperatorDegraded), "a missing Degraded counts")

	live.Conditions = append(live.Conditions, api.Condition{Type: api.Degraded, Status: "False"})
	g.Expect(Operator("a", want, live).After(time.Hour).Severity).To(Equal(status.SlowWait))
	g.Expect(Operator("machine-config", want, live).After(time.Hour).Severity).To(Equal(status.Wait))
	live.Versions = want.Versions
	g.Expect(Operator("a", want, live)).To(BeNil())
}

func gateOf(d *appsv1.Deployment) *status.Problem { return Deployment(d, DeploymentTrouble(d)) }

func TestDeployment(t *testing.T) {
	g := NewWithT(t)
	with := func(conditions ...appsv1.DeploymentCondition) *appsv1.Deployment {
		return &appsv1.Deployment{Status: appsv1.DeploymentStatus{Conditions: conditions}}
	}
	unavailable := appsv1.DeploymentCondition{Type: "Available", Status: "False"}
	late := appsv1.DeploymentCondition{Type: "Progressing", Status: "False", Reason: "ProgressDeadlineExceeded"}
	g.Expect(gateOf(with(unavailable))).To(BeNil())
	g.Expect(gateOf(with(late)).Reason).To(Equal("WorkloadNotProgressing"))
	g.Expect(gateOf(with(late, unavailable)).Reason).To(Equal("WorkloadNotAvailable"))
	g.Expect(gateOf(with(appsv1.DeploymentCondition{Type: "ReplicaFailure", Status: "True"})).Detail).To(ContainSubstring("cannot create pods"))

	mended := with(late)
	mended.Generation = 1
	g.Expect(gateOf(mended).Severity).To(Equal(status.Wait))
}

func TestHealth(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Health(&batchv1.Job{Status: batchv1.JobStatus{Active: 1, Failed: 1}})).To(Succeed())
	g.Expect(Health(&batchv1.Job{Status: batchv1.JobStatus{Failed: 1}})).NotTo(Succeed())
	g.Expect(Health(&batchv1.Job{Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: "Failed", Status: "True", Reason: "DeadlineExceeded"}}}})).NotTo(Succeed())
	g.Expect(Health(&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}})).NotTo(Succeed())

	crd := &unstructured.Unstructured{Object: map[string]any{"kind": "CustomResourceDefinition"}}
	g.Expect(Health(crd)).NotTo(Succeed())
	crd.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Established", "status": "True"}}}
	g.Expect(Health(crd)).To(Succeed())
}

func TestRolloutAsksOnlyWhatAControllerWillDo(t *testing.T) {
	g := NewWithT(t)
	set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3))}, Status: appsv1.StatefulSetStatus{Replicas: 3, ReadyReplicas: 3, UpdatedReplicas: 1}}
	g.Expect(Rollout(set)).NotTo(BeNil())
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}
	g.Expect(Rollout(set)).To(BeNil())

	daemons := &appsv1.DaemonSet{Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, NumberAvailable: 2}}
	g.Expect(Rollout(daemons)).NotTo(BeNil())
	daemons.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
	g.Expect(Rollout(daemons)).To(BeNil())

	g.Expect(Rollout(&appsv1.Deployment{})).NotTo(BeNil())
	g.Expect(Rollout(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Paused: true}})).To(BeNil())
}
