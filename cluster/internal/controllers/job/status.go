package job

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

// keepClock stops the clock of the deadline while the Job is suspended, and
// starts it anew afterwards.
func (p *pass) keepClock() {
	suspended := ptr.Deref(p.job.Spec.Suspend, false) && p.verdict() == nil
	switch reported := p.find(batchv1.JobSuspended) != nil; {
	case suspended && !reported:
		p.set(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
	case !suspended && reported:
		p.set(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
	}
	if suspended {
		p.status.StartTime = nil
	} else if p.status.StartTime == nil {
		p.status.StartTime = ptr.To(p.env.Now())
	}
}

// judge decides how the Job ends, and ends it once its last pod has stopped.
func (p *pass) judge() {
	spec, status := &p.job.Spec, &p.status
	switch limit := ptr.Deref(spec.BackoffLimit, 6); {
	case p.verdict() != nil || status.StartTime == nil:
	case status.Failed > limit || p.restarts() >= max(limit, 1):
		p.set(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case status.Active == 0 && status.Succeeded >= ptr.Deref(spec.Completions, 1):
		p.set(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	case spec.ActiveDeadlineSeconds != nil:
		if left := status.StartTime.Add(time.Duration(*spec.ActiveDeadlineSeconds) * time.Second).Sub(p.env.Kernel().Now()); left > 0 {
			p.loop.AddAfter(control.NameOf(p.job), left)
		} else {
			p.set(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
		}
	}
	switch verdict := p.verdict(); {
	case verdict == nil || status.Active > 0 || *status.Terminating > 0:
	case verdict.Type == batchv1.JobFailureTarget:
		p.set(batchv1.JobFailed, corev1.ConditionTrue, verdict.Reason, verdict.Message)
	default:
		p.set(batchv1.JobComplete, corev1.ConditionTrue, verdict.Reason, verdict.Message)
		status.CompletionTime = ptr.To(p.env.Now())
	}
}

// restarts counts the failures that the kubelet has retried in place.
func (p *pass) restarts() (restarts int32) {
	if p.job.Spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0
	}
	for _, pod := range p.running {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			restarts += container.RestartCount
		}
	}
	return restarts
}

func (p *pass) verdict() *batchv1.JobCondition {
	return cmp.Or(p.find(batchv1.JobFailureTarget), p.find(batchv1.JobSuccessCriteriaMet))
}

func (p *pass) ended() *batchv1.JobCondition {
	return cmp.Or(p.find(batchv1.JobFailed), p.find(batchv1.JobComplete))
}

// find returns a condition if it is true.
func (p *pass) find(kind batchv1.JobConditionType) *batchv1.JobCondition {
	for i := range p.status.Conditions {
		if condition := &p.status.Conditions[i]; condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return condition
		}
	}
	return nil
}

func (p *pass) set(kind batchv1.JobConditionType, value corev1.ConditionStatus, reason, message string) {
	now := p.env.Now()
	others := slices.DeleteFunc(p.status.Conditions, func(condition batchv1.JobCondition) bool { return condition.Type == kind })
	p.status.Conditions = append(others, batchv1.JobCondition{
		Type: kind, Status: value, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
	})
}

func (p *pass) report() error {
	if fieldpath.Same(&p.status, &p.job.Status) {
		return nil
	}
	note := fmt.Sprintf("%d active, %d succeeded, %d failed", p.status.Active, p.status.Succeeded, p.status.Failed)
	if verdict := p.verdict(); verdict != nil {
		note += ": " + verdict.Reason
	}
	next := *p.job
	next.Status = *p.status.DeepCopy()
	stored, err := control.Send(p.env, kube.UpdateStatus, &next, note)
	if err == nil {
		p.job = stored
	}
	return err
}
