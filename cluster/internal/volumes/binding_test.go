package volumes_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
)

var _ = Describe("A claim", func() {
	var r *rig.Rig
	BeforeEach(func() { r = rig.New(GinkgoT(), 1, rig.Node("n1", "a"), rig.Node("n2", "b")) })
	volumeOf := func(claim string) *corev1.PersistentVolume { return nodekit.VolumeOf(r.View(), "default", claim) }
	onlyZoneB := func(class *storagev1.StorageClass) {
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{
			{Key: corev1.LabelTopologyZone, Values: []string{"b"}},
		}}}
	}

	It("waits for a pod, and gets a volume in its zone before the pod is bound", func() {
		r.Create(rig.Class(), rig.Claim("data"))
		Expect(r.Claim("data").Status.Phase).To(Equal(corev1.ClaimPending))
		r.Cordon("n1", true)
		r.Start(rig.Pod("db", rig.Mounts("data")))
		volume := volumeOf("data")
		Expect(volume.Labels).To(HaveKeyWithValue(corev1.LabelTopologyZone, "b"))
		Expect(volume.Spec.NodeAffinity.Required).To(Equal(rig.NodesWith(corev1.LabelTopologyZone, "b")))
		Expect(volume.Status.Phase).To(Equal(corev1.VolumeBound))
		Expect(r.Events("bind", "db")[0].ID).To(BeNumerically(">", r.Events("update-status", "data")[0].ID))
		Expect(r.Ready("db")).To(BeTrue())
		Expect(r.Quiet()).To(BeTrue())
	})

	DescribeTable("keeps to the allowed topologies", func(class *storagev1.StorageClass) {
		for seed := range uint64(5) {
			r = rig.New(GinkgoT(), seed, rig.Node("n1", "a"), rig.Node("n2", "b"))
			r.Start(class, rig.Claim("data"), rig.Pod("db", rig.Mounts("data")))
			Expect(r.Where("db")).To(Equal("n2"))
		}
	}, Entry("late", rig.Class(onlyZoneB)), Entry("immediate", rig.Class(onlyZoneB, rig.Immediate)))

	It("takes the smallest volume that will do, once there is one", func() {
		r.Create(rig.Class(rig.Immediate, rig.Static), rig.Claim("data"), rig.Volume("tiny", "1Gi"))
		Expect(volumeOf("data")).To(BeNil())
		r.Create(rig.Volume("large", "100Gi"), rig.Volume("medium", "20Gi"))
		Expect(r.Claim("data").Spec.VolumeName).To(Equal("medium"))
		Expect(r.Volume("large").Status.Phase).To(Equal(corev1.VolumeAvailable))
	})

	It("takes the volume that it names, or that names it", func() {
		r.Create(rig.Class(), rig.Claim("naming", func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeName = "v1" }), rig.Claim("named"))
		r.Create(rig.Volume("v1", "10Gi"), rig.Volume("v2", "10Gi", func(volume *corev1.PersistentVolume) {
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "default", Name: "named"}
		}))
		Expect(volumeOf("naming")).To(HaveField("Name", "v1"))
		Expect(volumeOf("named")).To(HaveField("Name", "v2"))
	})

	It("brings its pod to a local volume, which only one can have", func() {
		r.Create(rig.Class(rig.Static), rig.Volume("local", "10Gi", rig.LocalTo("n2")), rig.Claim("one"), rig.Claim("two"))
		r.Start(rig.Pod("first", rig.Mounts("one")), rig.Pod("second", rig.Mounts("two")))
		Expect(r.Where("first")).To(Equal("n2"))
		Expect(r.Ready("first")).To(BeTrue())
		Expect(r.Where("second")).To(HavePrefix("0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind."))
		r.Start(rig.Volume("more", "10Gi", rig.LocalTo("n1")))
		Expect(r.Where("second")).To(Equal("n1"))
	})

	It("takes a default class that comes later", func() {
		r.Create(rig.Claim("data", func(claim *corev1.PersistentVolumeClaim) { claim.Spec.StorageClassName = nil }))
		r.Create(rig.Class(rig.Immediate, func(class *storagev1.StorageClass) {
			class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
		}))
		Expect(volumeOf("data")).NotTo(BeNil())
	})

	It("is made for an ephemeral volume, and goes with its pod", func() {
		template := &corev1.PersistentVolumeClaimTemplate{Spec: rig.Claim("").Spec}
		r.Create(rig.Class(), rig.Pod("db", rig.HasVolume("scratch", corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}})))
		r.Run(time.Minute)
		Expect(r.Ready("db")).To(BeTrue())
		r.Delete(r.Pod("db"))
		r.Run(time.Minute)
		Expect(r.Claim("db-scratch")).To(BeNil())
	})

	It("chooses again if its node goes before it is served", func() {
		Expect(r.Restart("volume-controller", time.Minute)).To(Succeed())
		r.Cordon("n2", true)
		r.Create(rig.Class(), rig.Claim("data"), rig.Pod("db", rig.Mounts("data")))
		r.Cordon("n2", false)
		r.RemoveNode("n1")
		r.Run(2 * time.Minute)
		Expect(r.Where("db")).To(Equal("n2"))
	})

	DescribeTable("is kept while in use, and then its volume is reclaimed", func(policy corev1.PersistentVolumeReclaimPolicy) {
		r.Start(rig.Class(func(class *storagev1.StorageClass) { class.ReclaimPolicy = &policy }), rig.Claim("data"), rig.Pod("db", rig.Mounts("data")))
		volume := volumeOf("data").Name
		r.Delete(r.Claim("data"))
		Expect(r.Quiet()).To(BeTrue())
		Expect(r.Claim("data")).NotTo(BeNil())
		r.Delete(r.Pod("db"), 0)
		Expect(r.Claim("data")).To(BeNil())
		if policy == corev1.PersistentVolumeReclaimDelete {
			Expect(r.Volume(volume)).To(BeNil())
		} else {
			r.Start(rig.Claim("data"), rig.Pod("db", rig.Mounts("data")))
			Expect(r.Volume(volume).Status.Phase).To(Equal(corev1.VolumeReleased))
			Expect(volumeOf("data").Name).NotTo(Equal(volume))
		}
	}, Entry(nil, corev1.PersistentVolumeReclaimDelete), Entry(nil, corev1.PersistentVolumeReclaimRetain))

	It("keeps its volume from deletion, and is lost if that is forced", func() {
		r.Create(rig.Class(rig.Immediate), rig.Claim("data"))
		r.Delete(volumeOf("data"))
		Expect(volumeOf("data")).NotTo(BeNil())
		rig.Edit(r, volumeOf("data"), func(volume *corev1.PersistentVolume) { volume.Finalizers = nil })
		Expect(r.Claim("data").Status.Phase).To(Equal(corev1.ClaimLost))
	})
})
