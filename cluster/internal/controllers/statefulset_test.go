package controllers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("A StatefulSet", func() {
	const ordered, parallel = appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement
	var w *world
	BeforeEach(func() { w = newWorld(3) })

	db := func() *appsv1.StatefulSet { return kube.StatefulSets.Get(w.View(), shop, "db") }
	scale := func(replicas int32) {
		edit(w, kube.StatefulSets, shop, "db", func(set *appsv1.StatefulSet) { set.Spec.Replicas = &replicas })
		w.settle()
	}
	start := func(set *appsv1.StatefulSet) int {
		w.create(set)
		w.settle()
		return w.mark()
	}
	roll := func(image string) {
		setImage(w, kube.StatefulSets, "db", image)
		w.settle()
	}
	numbers := func() (numbers []int) {
		for _, revision := range kube.ControllerRevisions.List(w.View(), shop) {
			numbers = append(numbers, int(revision.Revision))
		}
		return numbers
	}

	DescribeTable("starts its pods", func(policy appsv1.PodManagementPolicyType, atOnce int) {
		set := statefulSet("db", 3, policy)
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 5}
		w.create(set)
		w.run(time.Second)
		Expect(w.pods("db")).To(HaveLen(atOnce))
		w.settle()
		Expect(w.touched(0, "create")).To(Equal([]string{"db-5", "db-6", "db-7"}))
		scale(0)
		Expect(w.touched(0, "delete")).To(Equal([]string{"db-7", "db-6", "db-5"}))
	}, Entry("in turn", ordered, 1), Entry("at once", parallel, 3))

	DescribeTable("rolls one pod at a time, from the top", func(policy appsv1.PodManagementPolicyType) {
		mark := start(statefulSet("db", 3, policy))
		seen := w.follow("db")
		roll("v2")
		Expect(w.touched(mark, "delete")).To(Equal([]string{"db-2", "db-1", "db-0"}))
		Expect(seen.fewest).To(Equal(2))
		Expect(db().Status).To(And(HaveField("CurrentRevision", db().Status.UpdateRevision), HaveField("UpdatedReplicas", int32(3))))
	}, Entry(nil, ordered), Entry(nil, parallel))

	It("waits out minReadySeconds between pods", func() {
		set := statefulSet("db", 2, ordered)
		set.Spec.MinReadySeconds = 300
		w.create(set)
		w.run(5 * time.Minute)
		Expect(w.pods("db")).To(HaveLen(1))
		w.settle()
		Expect(db().Status.AvailableReplicas).To(BeEquivalentTo(2))
	})

	It("keeps the pods below a partition at the old revision, even when they are deleted", func() {
		set := statefulSet("db", 3, ordered)
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}
		start(set)
		roll("v2")
		w.remove(w.pods("db")[0], metav1.DeletePropagationBackground)
		w.settle()
		Expect(w.images("db")).To(Equal([]string{"v1", "v1", "v2"}))
	})

	It("updates only the pods that are deleted under OnDelete", func() {
		set := statefulSet("db", 3, ordered)
		set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
		start(set)
		roll("v2")
		w.remove(w.pods("db")[0], metav1.DeletePropagationBackground)
		w.settle()
		Expect(w.images("db")).To(Equal([]string{"v2", "v1", "v1"}))
	})

	DescribeTable("after the rollback of a bad image", func(policy appsv1.PodManagementPolicyType, last string) {
		start(statefulSet("db", 3, policy))
		w.breakImage("bad", cluster.PodNeverReady)
		roll("bad")
		roll("v1")
		Expect(w.images("db")).To(Equal([]string{"v1", "v1", last}))
		Expect(numbers()).To(ConsistOf(2, 3))
		w.remove(w.pods("db")[2], metav1.DeletePropagationBackground)
		w.settle()
		Expect(w.images("db")).To(Equal(times(3, "v1")))
	}, Entry("stays stuck until the pod is deleted", ordered, "bad"), Entry("recovers by itself", parallel, "v1"))

	It("prunes the revisions that nothing uses", func() {
		set := statefulSet("db", 1, ordered)
		set.Spec.RevisionHistoryLimit = new(int32(1))
		start(set)
		for _, image := range []string{"v2", "v3", "v4"} {
			roll(image)
		}
		Expect(numbers()).To(ConsistOf(3, 4))
	})

	It("takes another name if its hash collides", func() {
		start(statefulSet("db", 1, ordered))
		squatter := kube.ControllerRevisions.List(w.View(), shop)[0].DeepCopy()
		w.remove(db(), metav1.DeletePropagationBackground)
		w.settle()
		squatter.ObjectMeta, squatter.Data.Raw = named(squatter.Name), []byte(`{"other":1}`)
		w.create(squatter)
		start(statefulSet("db", 1, ordered))
		Expect(db().Status.CollisionCount).To(HaveValue(BeEquivalentTo(1)))
		Expect(db().Status.UpdateRevision).NotTo(Equal(squatter.Name))
	})

	DescribeTable("has a claim for each pod", func(policy appsv1.PersistentVolumeClaimRetentionPolicyType, scaled, deleted int) {
		w.create(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Provisioner: "example.com/disk"})
		set := statefulSet("db", 2, ordered)
		set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: policy, WhenScaled: policy}
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("disk"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}}
		mark := start(set)
		roll("v2")
		Expect(w.since(mark, "create", kube.Claims.Kind)).To(BeEmpty())
		Expect(w.count("db", kube.PodServing)).To(Equal(2))
		Expect(w.pods("db")[1].Spec.Volumes[0].PersistentVolumeClaim.ClaimName).To(Equal("data-db-1"))
		scale(1)
		Expect(kube.Claims.List(w.View(), shop)).To(HaveLen(scaled))
		w.remove(db(), metav1.DeletePropagationBackground)
		w.settle()
		Expect(kube.Claims.List(w.View(), shop)).To(HaveLen(deleted))
	},
		Entry("which outlives it", appsv1.RetainPersistentVolumeClaimRetentionPolicyType, 2, 2),
		Entry("which goes with it if the policy says so", appsv1.DeletePersistentVolumeClaimRetentionPolicyType, 1, 0),
	)
})
