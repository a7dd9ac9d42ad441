package merge

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (m *merger) deployment(liveObject, wantedObject *appsv1.Deployment) {
	live, wanted := &liveObject.Spec, &wantedObject.Spec
	wanted.Strategy.RollingUpdate = wanted.Strategy.RollingUpdate.DeepCopy()
	defaultStrategy(&wanted.Strategy)
	live.Replicas = m.Seams.Replicas(live.Replicas, wanted.Replicas)
	live.Strategy = m.Seams.Strategy(live.Strategy, wanted.Strategy)
	live.Selector = wanted.Selector
	live.Paused = wanted.Paused
	live.MinReadySeconds = wanted.MinReadySeconds
	ifSet(&live.RevisionHistoryLimit, wanted.RevisionHistoryLimit)
	ifSet(&live.ProgressDeadlineSeconds, wanted.ProgressDeadlineSeconds)
	m.template(&live.Template, &wanted.Template)
}

func replicas(_, wanted *int32) *int32 { return cmp.Or(wanted, new(int32(1))) }

func defaultStrategy(strategy *appsv1.DeploymentStrategy) {
	orDefault(&strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		orDefault(&strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		orDefault(&strategy.RollingUpdate.MaxSurge, new(intstr.FromString("25%")))
		orDefault(&strategy.RollingUpdate.MaxUnavailable, new(intstr.FromString("25%")))
	}
}

func (m *merger) daemonSet(live, wanted *appsv1.DaemonSet) {
	live.Spec.Selector = wanted.Spec.Selector
	m.template(&live.Spec.Template, &wanted.Spec.Template)
}

func (m *merger) job(live, wanted *batchv1.Job) { m.jobSpec(&live.Spec, &wanted.Spec) }

// jobSpec leaves the selector, which the server generates.
func (m *merger) jobSpec(live, wanted *batchv1.JobSpec) {
	live.Parallelism = wanted.Parallelism
	live.Completions = wanted.Completions
	live.ActiveDeadlineSeconds = wanted.ActiveDeadlineSeconds
	live.ManualSelector = wanted.ManualSelector
	live.TTLSecondsAfterFinished = wanted.TTLSecondsAfterFinished
	live.PodFailurePolicy = wanted.PodFailurePolicy
	live.BackoffLimit = cmp.Or(wanted.BackoffLimit, new(int32(6)))
	live.CompletionMode = cmp.Or(wanted.CompletionMode, new(batchv1.NonIndexedCompletion))
	live.Suspend = cmp.Or(wanted.Suspend, new(false))
	m.template(&live.Template, &wanted.Template)
}

func (m *merger) cronJob(liveObject, wantedObject *batchv1.CronJob) {
	live, wanted := &liveObject.Spec, &wantedObject.Spec
	live.Schedule = wanted.Schedule
	live.TimeZone = wanted.TimeZone
	live.StartingDeadlineSeconds = wanted.StartingDeadlineSeconds
	live.ConcurrencyPolicy = cmp.Or(wanted.ConcurrencyPolicy, batchv1.AllowConcurrent)
	live.Suspend = cmp.Or(wanted.Suspend, new(false))
	live.SuccessfulJobsHistoryLimit = cmp.Or(wanted.SuccessfulJobsHistoryLimit, new(int32(3)))
	live.FailedJobsHistoryLimit = cmp.Or(wanted.FailedJobsHistoryLimit, new(int32(1)))
	metadata(&live.JobTemplate, &wanted.JobTemplate)
	m.jobSpec(&live.JobTemplate.Spec, &wanted.JobTemplate.Spec)
}
