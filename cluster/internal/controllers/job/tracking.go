package job

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

func tracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

// track gives a pod the tracking finalizer, or takes it away.
func track(env *control.Env, pod *corev1.Pod, wanted bool) error {
	if tracked(pod) == wanted {
		return nil
	}
	next, note := *pod, "its Job has no more need to track it"
	next.Finalizers = slices.DeleteFunc(slices.Clone(pod.Finalizers), func(name string) bool { return name == batchv1.JobTrackingFinalizer })
	if wanted {
		next.Finalizers, note = append(next.Finalizers, batchv1.JobTrackingFinalizer), "its Job tracks it"
	}
	_, err := control.Send(env, kube.Update, &next, note)
	return control.IgnoreNotFound(err)
}

// countEnded counts each pod that has ended in three steps: it lists the pod in
// the status, lets go of it, and then moves it from the list to the counter.
func (p *pass) countEnded() error {
	if p.status.UncountedTerminatedPods == nil {
		p.status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	uncounted := p.status.UncountedTerminatedPods
	ended := p.sortPods()
	listed := len(uncounted.Succeeded) + len(uncounted.Failed)
	for _, pod := range ended {
		switch {
		case slices.Contains(uncounted.Succeeded, pod.UID) || slices.Contains(uncounted.Failed, pod.UID):
		case pod.Status.Phase == corev1.PodSucceeded:
			uncounted.Succeeded = append(uncounted.Succeeded, pod.UID)
		default:
			uncounted.Failed = append(uncounted.Failed, pod.UID)
		}
	}
	if len(uncounted.Succeeded)+len(uncounted.Failed) > listed {
		if err := p.report(); err != nil {
			return err
		}
	}
	for _, pod := range ended {
		if err := track(p.env, pod, false); err != nil {
			return err
		}
	}
	if len(uncounted.Succeeded) > 0 {
		delete(p.backoffs, p.job.UID)
	}
	for range uncounted.Failed {
		delay := min(max(2*p.backoffs[p.job.UID].delay, firstRetry), lastRetry)
		p.backoffs[p.job.UID] = backoff{delay, p.env.Kernel().Elapsed() + delay}
	}
	p.status.Succeeded += int32(len(uncounted.Succeeded))
	p.status.Failed += int32(len(uncounted.Failed))
	*uncounted = batchv1.UncountedTerminatedPods{}
	return nil
}

// sortPods counts the pods that have not ended, and returns the tracked ones that have.
func (p *pass) sortPods() (ended []*corev1.Pod) {
	var ready, terminating int32
	for _, pod := range p.all {
		if control.PodActive(pod) {
			p.running = append(p.running, pod)
			if kube.PodReady(pod) {
				ready++
			}
			continue
		}
		if !kube.PodFinished(pod) {
			terminating++
		}
		// A pod that is past its grace period waits for nothing but the finalizer.
		if tracked(pod) && (kube.PodFinished(pod) || p.replacesTerminating() || ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0) {
			ended = append(ended, pod)
		}
	}
	p.status.Active, p.status.Ready, p.status.Terminating = int32(len(p.running)), &ready, &terminating
	return ended
}

// releaseStrays takes the finalizer from pods that no Job is left to count.
func releaseStrays(env *control.Env) {
	queue := control.NewQueue(env.Actor, func(name types.NamespacedName) error {
		pod := kube.Pods.Get(env.View, name.Namespace, name.Name)
		if pod == nil || !tracked(pod) {
			return nil
		}
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == kube.Jobs.Kind {
			job, err := env.API.Read(sim.Key{Group: kube.Jobs.Group, Kind: kube.Jobs.Kind, Namespace: pod.Namespace, Name: owner.Name})
			if control.IgnoreNotFound(err) != nil || err == nil && job.GetUID() == owner.UID {
				return err
			}
		}
		return track(env, pod, false)
	})
	check := func(pods ...*corev1.Pod) {
		for _, pod := range pods {
			if pod != nil && tracked(pod) && !control.PodActive(pod) {
				queue.Add(control.NameOf(pod))
			}
		}
	}
	check(kube.Pods.List(env.View, "")...)
	kube.Pods.Watch(env.View, func(_, updated *corev1.Pod) { check(updated) })
	kube.Jobs.Watch(env.View, func(old, updated *batchv1.Job) {
		if updated == nil {
			check(kube.Pods.Owned(env.View, old.UID)...)
		}
	})
}
