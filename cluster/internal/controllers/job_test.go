package controllers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

func job(spec batchv1.JobSpec) *batchv1.Job {
	spec.Template = template("task")
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: named("task"), Spec: spec}
}

var _ = Describe("A Job", func() {
	var w *world
	BeforeEach(func() { w = newWorld(2) })

	task := func() *batchv1.Job { return kube.Jobs.Get(w.View(), shop, "task") }
	outcome := func() string {
		last := task().Status.Conditions[len(task().Status.Conditions)-1]
		return string(last.Type) + " " + last.Reason
	}

	It("runs its completions, so many at a time", func() {
		seen := w.follow("task")
		w.create(job(batchv1.JobSpec{Completions: new(int32(5)), Parallelism: new(int32(2))}))
		w.settle()
		Expect(seen.most).To(Equal(2))
		Expect(w.pods("task")).To(And(HaveLen(5), HaveEach(HaveField("Finalizers", BeEmpty()))))
		Expect(task().Status.Succeeded).To(BeEquivalentTo(5))
		Expect(outcome()).To(Equal("Complete CompletionsReached"))
	})

	It("retries ever more slowly, up to its backoff limit", func() {
		w.breakImage("v1", cluster.PodCrashes)
		w.create(job(batchv1.JobSpec{}))
		w.settle()
		created := w.since(0, "create", "Pod")
		Expect(created).To(HaveLen(7))
		Expect(created[6].At - created[5].At).To(BeNumerically(">=", 320*time.Second))
		Expect(outcome()).To(Equal("Failed BackoffLimitExceeded"))
	})

	It("counts the restarts of a pod that is retried in place", func() {
		task := job(batchv1.JobSpec{BackoffLimit: new(int32(1))})
		task.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
		w.create(task)
		for w.count("task", kube.PodServing) == 0 {
			w.run(time.Second)
		}
		w.Reboot(w.pods("task")[0].Spec.NodeName)
		w.settle()
		Expect(w.touched(0, "create")).To(HaveLen(1))
		Expect(outcome()).To(Equal("Failed BackoffLimitExceeded"))
	})

	It("counts an evicted pod as failed, and replaces it", func() {
		w.create(job(batchv1.JobSpec{}))
		w.run(time.Second)
		Expect(w.evict(w.pods("task")[0])).To(Succeed())
		w.settle()
		Expect(task().Status).To(And(HaveField("Failed", int32(1)), HaveField("Succeeded", int32(1))))
		Expect(w.pods("task")).To(HaveLen(1))
	})

	It("stops its pods at the deadline", func() {
		w.breakImage("v1", cluster.PodCannotPull)
		w.create(job(batchv1.JobSpec{ActiveDeadlineSeconds: new(int64(100))}))
		w.run(99 * time.Second)
		Expect(task().Status.Conditions).To(BeEmpty())
		w.settle()
		Expect(outcome()).To(Equal("Failed DeadlineExceeded"))
		Expect(w.pods("task")).To(BeEmpty())
	})

	It("loses neither an attempt nor time while suspended", func() {
		suspend := func(suspended bool) {
			edit(w, kube.Jobs, shop, "task", func(job *batchv1.Job) { job.Spec.Suspend = &suspended })
			w.settle()
		}
		w.create(job(batchv1.JobSpec{BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(600))}))
		w.run(time.Second)
		suspend(true)
		Expect(outcome()).To(Equal("Suspended JobSuspended"))
		Expect(w.pods("task")).To(BeEmpty())
		suspend(false)
		Expect(outcome()).To(Equal("Complete CompletionsReached"))
	})

	It("goes, with its pods, when its time to live is over", func() {
		w.create(job(batchv1.JobSpec{TTLSecondsAfterFinished: new(int32(600))}))
		w.run(10 * time.Minute)
		Expect(outcome()).To(Equal("Complete CompletionsReached"))
		w.settle()
		Expect(task()).To(BeNil())
		Expect(w.pods("task")).To(BeEmpty())
	})

	DescribeTable("leaves no pod behind when deleted", func(policy metav1.DeletionPropagation) {
		w.create(job(batchv1.JobSpec{}))
		w.run(time.Second)
		w.remove(task(), policy)
		w.settle()
		Expect(w.pods("task")).To(BeEmpty())
	}, Entry(nil, metav1.DeletePropagationBackground), Entry(nil, metav1.DeletePropagationForeground))
})
