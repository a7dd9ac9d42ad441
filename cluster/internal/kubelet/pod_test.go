package kubelet_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

func restartPolicy(policy corev1.RestartPolicy) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.RestartPolicy = policy }
}

func waitingReason(pod *corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Waiting != nil {
			return status.State.Waiting.Reason
		}
	}
	return ""
}

var _ = Describe("A pod", func() {
	var r *rig.Rig
	BeforeEach(func() { r = rig.New(GinkgoT(), 1, rig.Node("n1", "a")) })

	It("starts with one write, and then rests", func() {
		r.Create(rig.Pod("web"))
		r.Run(rig.PodStart - time.Second)
		Expect(r.Pod("web").Status.Phase).To(Equal(corev1.PodPending))
		r.Run(time.Second)
		Expect(r.Ready("web")).To(BeTrue())
		Expect(r.Pod("web").Status.Phase).To(Equal(corev1.PodRunning))
		Expect(r.Events("update-status", "web")).To(HaveLen(1))
		Expect(r.Causes("update-status", "web")).To(Equal([]string{"create", "bind"}))
		Expect(r.Quiet()).To(BeTrue())
	})

	It("gets an address that no other pod has, or else its host's", func() {
		restored := rig.Pod("old", rig.On("n1"), rig.Status(corev1.PodRunning, corev1.ConditionTrue))
		restored.Status.PodIP = "10.128.0.2"
		r.Send(kube.Restore, restored)
		r.Start(rig.Pod("a"), rig.Pod("b"), rig.Pod("host", func(pod *corev1.Pod) { pod.Spec.HostNetwork = true }))
		addresses := map[string]bool{"": true}
		for _, name := range []string{"old", "a", "b", "host"} {
			addresses[r.Pod(name).Status.PodIP] = true
		}
		Expect(addresses).To(HaveLen(5))
		Expect(r.Pod("host").Status.PodIP).To(Equal(r.Pod("a").Status.HostIP))
	})

	It("draws its start from the default range by the seed", func() {
		starts := map[time.Duration]bool{}
		for seed := range uint64(10) {
			r = rig.WithTimings(GinkgoT(), seed, cluster.Timings{}, rig.Node("n1", "a"))
			r.Create(rig.Pod("web", rig.On("n1")))
			r.Run(time.Minute)
			at := r.Events("update-status", "web")[0].At
			Expect(at).To(BeNumerically("~", 11*time.Second, 9*time.Second))
			starts[at] = true
		}
		Expect(len(starts)).To(BeNumerically(">", 5))
	})

	DescribeTable("succeeds if it is not restarted always", func(policy corev1.RestartPolicy) {
		r.Create(rig.Pod("job", restartPolicy(policy)))
		r.Run(rig.PodStart + rig.JobRun - time.Second)
		Expect(r.Ready("job")).To(BeTrue())
		r.Run(time.Second)
		Expect(r.Pod("job").Status.Phase).To(Equal(corev1.PodSucceeded))
		Expect(r.Ready("job")).To(BeFalse())
	}, Entry(nil, corev1.RestartPolicyNever), Entry(nil, corev1.RestartPolicyOnFailure))

	DescribeTable("takes time to stop, but no more than its grace", func(grace int64, takes time.Duration) {
		r.Start(rig.Pod("web"))
		r.Delete(r.Pod("web"), grace)
		r.Run(takes - time.Second)
		Expect(r.Pod("web")).NotTo(BeNil())
		r.Run(time.Second)
		Expect(r.Pod("web")).To(BeNil())
	}, Entry(nil, int64(30), rig.PodStop), Entry(nil, int64(3), 3*time.Second))

	It("is shown as stopped while a finalizer keeps it", func() {
		r.Start(rig.Pod("web", func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/keep"} }))
		r.Delete(r.Pod("web"))
		r.Run(rig.PodStop)
		Expect(r.Pod("web").Status.Phase).To(Equal(corev1.PodSucceeded))
		Expect(r.Quiet()).To(BeTrue())
		rig.Edit(r, r.Pod("web"), func(pod *corev1.Pod) { pod.Finalizers = nil })
		Expect(r.Pod("web")).To(BeNil())
	})

	It("restarts when its image changes", func() {
		r.Start(rig.Pod("web"))
		rig.Edit(r, r.Pod("web"), func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "app:2" })
		Expect(r.Ready("web")).To(BeFalse())
		r.Run(rig.PodStart)
		Expect(r.Pod("web").Status.ContainerStatuses).To(ConsistOf(And(HaveField("Image", "app:2"), HaveField("Ready", true))))
	})

	It("has a wrong status put right", func() {
		r.Start(rig.Pod("web"))
		wrong := r.Pod("web").DeepCopy()
		nodekit.PodCondition(wrong, corev1.PodReady).Status = corev1.ConditionFalse
		r.Send(kube.UpdateStatus, wrong)
		r.Run(11 * time.Second)
		Expect(r.Ready("web")).To(BeTrue())
	})

	DescribeTable("starts and stops through API faults", func(effect cluster.APIEffect) {
		fault := cluster.APIFault{Actor: "kubelet", Effect: effect}
		heal := r.InjectAPIFault(fault)
		r.Start(rig.Pod("web"))
		Expect(r.Ready("web")).To(Equal(effect == cluster.APILostReply))
		heal()
		r.Run(time.Minute)
		Expect(r.Ready("web")).To(BeTrue())
		heal = r.InjectAPIFault(fault)
		r.Delete(r.Pod("web"))
		r.Run(time.Minute)
		heal()
		r.Run(time.Minute)
		Expect(r.Pod("web")).To(BeNil())
		Expect(r.Quiet()).To(BeTrue())
	}, Entry(nil, cluster.APIError), Entry(nil, cluster.APIConflict), Entry(nil, cluster.APIOutage), Entry(nil, cluster.APILostReply))

	Describe("that needs a Secret or ConfigMap", func() {
		meta := metav1.ObjectMeta{Namespace: "default", Name: "config"}
		named := corev1.LocalObjectReference{Name: "config"}
		secret, configMap := &corev1.Secret{ObjectMeta: meta}, &corev1.ConfigMap{ObjectMeta: meta}
		secretVolume := func(optional bool) func(*corev1.Pod) {
			return rig.HasVolume("v", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "config", Optional: &optional}})
		}
		BeforeEach(func() { r.Create(secret, configMap) })
		remove := func() {
			r.Delete(kube.Secrets.Get(r.View(), "default", "config"))
			r.Delete(kube.ConfigMaps.Get(r.View(), "default", "config"))
		}

		DescribeTable("waits while it is deleted", func(needed kube.Object, needs func(*corev1.Pod), event, reason string) {
			remove()
			r.Start(rig.Pod("web", needs))
			Expect(r.Quiet()).To(BeTrue())
			Expect(waitingReason(r.Pod("web"))).To(Equal(reason))
			Expect(r.Events(event, "web")).To(ConsistOf(HaveField("Note", HaveSuffix(`"config" not found`))))
			Expect(r.Causes(event, "web")).To(Equal([]string{"delete"}))
			r.Start(needed)
			Expect(r.Ready("web")).To(BeTrue())
		},
			Entry("volume", secret, secretVolume(false), "FailedMount", "ContainerCreating"),
			Entry("projected volume", configMap, rig.HasVolume("v", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
				Sources: []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: named}}},
			}}), "FailedMount", "ContainerCreating"),
			Entry("envFrom", configMap, func(pod *corev1.Pod) {
				pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named}}}
			}, "Failed", "CreateContainerConfigError"),
			Entry("env", secret, func(pod *corev1.Pod) {
				source := &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named, Key: "k"}}
				pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "K", ValueFrom: source}}
			}, "Failed", "CreateContainerConfigError"),
		)

		It("starts if it is optional or was never defined", func() {
			remove()
			r.Start(rig.Pod("optional", secretVolume(true)),
				rig.Pod("assumed", rig.HasVolume("v", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "other"}})))
			Expect(r.Ready("optional") && r.Ready("assumed")).To(BeTrue())
		})

		It("runs on without it, but not past a reboot", func() {
			r.Start(rig.Pod("web", secretVolume(false)))
			remove()
			Expect(r.Ready("web")).To(BeTrue())
			r.Reboot("n1")
			r.Run(time.Hour)
			Expect(r.Ready("web")).To(BeFalse())
		})
	})

	Describe("with a fault", func() {
		inject := func(effect cluster.PodEffect) func() {
			return r.InjectPodFault(cluster.PodFault{Effect: effect, Delay: time.Minute, Matches: func(pod *corev1.Pod) bool { return pod.Name != "well" }})
		}

		DescribeTable("is unwell until it heals", func(effect cluster.PodEffect, phase corev1.PodPhase, reason, event string, hitsRunning bool) {
			r.Start(rig.Pod("old"))
			heal := inject(effect)
			r.Start(rig.Pod("new"), rig.Pod("well"))
			Expect(r.Quiet()).To(BeTrue())
			Expect([]bool{r.Ready("old"), r.Ready("new"), r.Ready("well")}).To(Equal([]bool{!hitsRunning, false, true}))
			Expect(r.Pod("new").Status.Phase).To(Equal(phase))
			Expect(waitingReason(r.Pod("new"))).To(Equal(reason))
			Expect(r.Causes("update-status", "new")).To(ContainElement(event))
			heal()
			r.Run(rig.PodStart + rig.Moment)
			Expect(r.Ready("old") && r.Ready("new")).To(BeTrue())
		},
			Entry("never ready", cluster.PodNeverReady, corev1.PodRunning, "", "Unhealthy", true),
			Entry("crashes", cluster.PodCrashes, corev1.PodRunning, "CrashLoopBackOff", "BackOff", true),
			Entry("cannot pull", cluster.PodCannotPull, corev1.PodPending, "ImagePullBackOff", "BackOff", false),
		)

		It("stays unwell until the last of several heals", func() {
			r.Start(rig.Pod("web"))
			healProbe, healCrash := inject(cluster.PodNeverReady), inject(cluster.PodCrashes)
			r.Run(time.Minute)
			healCrash()
			r.Run(time.Minute)
			Expect(r.Ready("web")).To(BeFalse())
			healProbe()
			r.Run(time.Minute)
			Expect(r.Ready("web")).To(BeTrue())
		})

		It("starts late, unless that heals", func() {
			heal := inject(cluster.PodSlowStart)
			r.Create(rig.Pod("slow"))
			r.Run(time.Minute)
			Expect(r.Ready("slow")).To(BeFalse())
			r.Start(rig.Pod("healed"))
			Expect([]bool{r.Ready("slow"), r.Ready("healed")}).To(Equal([]bool{true, false}))
			heal()
			r.Run(rig.PodStart + rig.Moment)
			Expect(r.Ready("healed")).To(BeTrue())
		})

		It("fails where it would have succeeded", func() {
			inject(cluster.PodCrashes)
			r.Start(rig.Pod("job", restartPolicy(corev1.RestartPolicyNever)))
			r.Run(rig.JobRun)
			Expect(r.Pod("job").Status.Phase).To(Equal(corev1.PodFailed))
		})
	})

	Describe("that is restored", func() {
		BeforeEach(func() {
			r.Send(kube.Restore,
				rig.Pod("running", rig.On("n1"), rig.Tolerates(""), rig.Status(corev1.PodRunning, corev1.ConditionTrue)),
				rig.Pod("job", rig.On("n1"), rig.Tolerates(""), rig.Status(corev1.PodRunning, corev1.ConditionTrue), restartPolicy(corev1.RestartPolicyNever)),
				rig.Pod("unready", rig.On("n1"), rig.Tolerates(""), rig.Status(corev1.PodRunning, corev1.ConditionFalse)),
				rig.Pod("pending", rig.On("n1"), rig.Tolerates(""), rig.Status(corev1.PodPending, corev1.ConditionFalse)),
				rig.Pod("done", rig.On("n1"), rig.Tolerates(""), rig.Status(corev1.PodSucceeded, corev1.ConditionFalse)),
				rig.Pod("static", rig.On("n1"), rig.Status(corev1.PodRunning, corev1.ConditionTrue), rig.Mirror))
		})

		It("stays as it is", func() { Expect(r.Quiet()).To(BeTrue()) })

		It("is not cured by the healing of a fault", func() {
			heal := r.InjectPodFault(cluster.PodFault{Effect: cluster.PodNeverReady})
			r.Run(time.Minute)
			Expect(r.Ready("running")).To(BeFalse())
			heal()
			r.Run(time.Minute)
			Expect([]bool{r.Ready("running"), r.Ready("unready"), r.Ready("pending")}).To(Equal([]bool{true, false, false}))
		})

		It("is restarted by a reboot if its policy allows", func() {
			r.Reboot("n1")
			r.Run(rig.Reboot + time.Minute)
			for _, name := range []string{"running", "unready", "pending", "static"} {
				Expect(r.Ready(name)).To(BeTrue(), name)
			}
			Expect(r.Pod("job").Status.Phase).To(Equal(corev1.PodFailed))
			Expect(r.Pod("done").Status.Phase).To(Equal(corev1.PodSucceeded))
		})

		It("goes on terminating", func() {
			r.Send(kube.Restore, rig.Pod("leaving", rig.On("n1"), rig.Status(corev1.PodRunning, corev1.ConditionTrue), func(pod *corev1.Pod) {
				pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(r.Kernel.Now())), new(int64(30))
			}))
			r.Run(rig.PodStop + rig.Moment)
			Expect(r.Pod("leaving")).To(BeNil())
		})
	})
})
