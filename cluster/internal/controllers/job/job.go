// Package job runs each Job's pods until enough have succeeded, or too many
// have failed.
//
// As in Kubernetes, a finalizer keeps each pod until its end is in the Job's
// status, so that no restart and no lost reply counts a pod twice or not at all.
package job

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

const (
	firstRetry = 10 * time.Second
	lastRetry  = 10 * time.Minute
	// burst is the most pods that one sync creates.
	burst = 500
)

type controller struct {
	env      *control.Env
	loop     *control.Loop
	pods     *control.Dependents[*corev1.Pod]
	backoffs map[types.UID]backoff
}

// backoff holds back the next pod after a failure.
type backoff struct{ delay, notBefore time.Duration }

// pass is one sync of one Job.
type pass struct {
	*controller
	job          *batchv1.Job
	status       batchv1.JobStatus
	all, running []*corev1.Pod
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{backoffs: map[types.UID]backoff{}}
	c.loop = control.NewLoop(env, kube.Jobs.GroupKind, c.sync)
	c.env = c.loop.Env
	c.pods = control.WatchDependents(c.env, kube.Pods, kube.Jobs.GroupKind, nil, c.loop.Add)
	kube.Jobs.Watch(env.View, func(old, updated *batchv1.Job) {
		if updated == nil {
			delete(c.backoffs, old.UID)
		}
	})
	releaseStrays(env)
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	job := kube.Jobs.Get(c.env.View, name.Namespace, name.Name)
	if job == nil {
		return nil
	}
	pods, err := c.pods.Claim(job, nil)
	if err != nil {
		return err
	}
	p := &pass{controller: c, job: job, status: *job.Status.DeepCopy(), all: pods}
	if p.ended() != nil || job.DeletionTimestamp != nil {
		for _, pod := range pods {
			if err := track(c.env, pod, false); err != nil {
				return err
			}
		}
		return p.expire()
	}
	if err := p.countEnded(); err != nil {
		return err
	}
	p.keepClock()
	p.judge()
	err = p.manage()
	if err := cmp.Or(p.report(), err); err != nil {
		return err
	}
	return p.expire()
}

// wanted is the number of pods that should be running.
func (p *pass) wanted() int {
	spec := &p.job.Spec
	parallelism := ptr.Deref(spec.Parallelism, 1)
	switch {
	case p.verdict() != nil || ptr.Deref(spec.Suspend, false):
		return 0
	case spec.Completions != nil:
		return int(max(0, min(parallelism, *spec.Completions-p.status.Succeeded)))
	case p.status.Succeeded > 0:
		// A work queue is empty once any pod has succeeded: the others finish.
		return len(p.running)
	}
	return int(max(0, parallelism))
}

func (p *pass) manage() error {
	wanted := p.wanted()
	if surplus := len(p.running) - wanted; surplus > 0 {
		control.SortForDeletion(p.running, nil)
		for _, pod := range p.running[:surplus] {
			// A pod that is merely not needed must not count as failed.
			if err := track(p.env, pod, p.find(batchv1.JobFailureTarget) != nil); err != nil {
				return err
			}
			if err := p.env.Remove(pod, p.job.Name+" no longer needs it"); err != nil {
				return err
			}
		}
		return nil
	}
	for _, pod := range p.running {
		if err := track(p.env, pod, true); err != nil {
			return err
		}
	}
	missing := wanted - len(p.running)
	if !p.replacesTerminating() {
		missing -= int(*p.status.Terminating)
	}
	if wait := p.backoffs[p.job.UID].notBefore - p.env.Kernel().Elapsed(); missing > 0 && wait > 0 {
		p.loop.AddAfter(control.NameOf(p.job), wait)
		return nil
	}
	for range min(missing, burst) {
		pod := control.NewPod(p.job, &p.job.Spec.Template)
		pod.Finalizers = append(slices.Clip(pod.Finalizers), batchv1.JobTrackingFinalizer)
		if err := p.env.CreatePod(p.job, pod, "for "+p.job.Name); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) replacesTerminating() bool {
	return ptr.Deref(p.job.Spec.PodReplacementPolicy, batchv1.TerminatingOrFailed) == batchv1.TerminatingOrFailed
}

// expire deletes a Job that has ended, once its time to live is over.
func (p *pass) expire() error {
	ended, ttl := p.ended(), p.job.Spec.TTLSecondsAfterFinished
	if ended == nil || ttl == nil || p.job.DeletionTimestamp != nil {
		return nil
	}
	if left := ended.LastTransitionTime.Add(time.Duration(*ttl) * time.Second).Sub(p.env.Kernel().Now()); left > 0 {
		p.loop.AddAfter(control.NameOf(p.job), left)
		return nil
	}
	options := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationForeground)}
	return control.IgnoreNotFound(p.env.Delete(p.job, options, "its time to live is over"))
}
